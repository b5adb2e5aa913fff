# SageMaker Data Capture and its ground truth, copied from S3 to the folders capture/ and
# ground-truth/ beside this file. Callers pass an InferenceId, which the labels repeat.

sources:
  - type: file
    name: capture
    # <endpoint>/<variant>/yyyy/mm/dd/hh/. The records do not name their model, so add a source
    # for each endpoint.
    path: capture/fraud/**/*.jsonl
    set: {model: fraud}
    fields:
      id: eventMetadata.inferenceId
      timestamp: eventMetadata.inferenceTime
      # For a response that is one number. For JSON, go on into it: ...endpointOutput.data.score
      score: captureData.endpointOutput.data

  - type: file
    name: ground-truth
    path: ground-truth/**/*.jsonl
    fields:
      id: eventMetadata.eventId
      label: groundTruthData.data
