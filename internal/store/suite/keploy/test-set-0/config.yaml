version: 1
mockRegistry:
  mock: sha256:c7072bf7b98e1fed545c3b5a5ccfcd0330486ae227ef952e9cf85bfe8a6e93f1
started: 1970-01-01T00:00:01Z
took: 6ns
judged: false
