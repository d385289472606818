- id: codesum-check
  name: codesum check
  description: Fail when a change adds an undocumented function or removes a doc.
  entry: codesum check --hook
  language: python
  language_version: python3.14
  files: &sources \.(py|java|[cm]?[jt]s|[jt]sx|go|php|rb)$
  require_serial: true
  stages: &stages [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"

- id: codesum-annotate
  name: codesum annotate
  description: Write doc comments for the undocumented functions that a change adds.
  entry: codesum annotate --hook
  language: python
  language_version: python3.14
  files: *sources
  require_serial: true
  stages: *stages
  minimum_pre_commit_version: "3.2.0"
