- id: expert-check
  name: expert check
  description: Find the mistakes in CLIPS files.
  entry: expert check
  language: python
  files: (?i)\.clp(\.txt)?$
  require_serial: true

- id: expert-fmt
  name: expert fmt
  description: Format CLIPS files.
  entry: expert fmt
  language: python
  files: (?i)\.clp(\.txt)?$
