# KServe's inference logger. In the InferenceService:
#   logger: {mode: response, url: "http://streameval:19797/v1/events/kserve"}
#
# The logger makes up a Ce-Id unless the caller sends one, so callers must, to join labels.
# Row N of the request with Ce-Id order-17 has the id order-17#N. Send its label to /v1/events:
#   {"id": "order-17#0", "label": 1}

sources:
  # V1 protocol, with a probability for each class: {"predictions": [[0.07, 0.93], [0.8, 0.2]]}
  # The scikit-learn server gives probabilities only with PREDICT_PROBA=true.
  - type: http
    name: kserve
    where: &responses {"header:Ce-Type": org.kubeflow.serving.inference.response}
    fields:
      id: header:Ce-Id
      timestamp: header:Ce-Time
      model: header:Ce-Inferenceservicename
      score: predictions[*][1]

  # V2 protocol, for an output with one score a row, of shape [N] or [N, 1]. V2 flattens its
  # data, so `where` leaves out other shapes, whose columns would be taken for rows.
  - type: http
    name: kserve-v2
    where:
      <<: *responses
      outputs[0].shape[1]: ["", 1]
    fields:
      id: header:Ce-Id
      timestamp: header:Ce-Time
      model: header:Ce-Inferenceservicename
      score: outputs[0].data[*]

  # V2 protocol, for one row a request with a probability for each of two classes: shape [1, 2].
  # Its id is the Ce-Id as it is, with no row number.
  - type: http
    name: kserve-v2-pair
    where:
      <<: *responses
      outputs[0].shape[0]: 1
    fields:
      id: header:Ce-Id
      timestamp: header:Ce-Time
      model: header:Ce-Inferenceservicename
      score: outputs[0].data[1]
