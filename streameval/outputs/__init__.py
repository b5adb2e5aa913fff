"""A report in each form that users read. Undefined values become `null`, blank or no sample."""
