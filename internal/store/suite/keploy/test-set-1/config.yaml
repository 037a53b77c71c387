version: 1
started: 1970-01-01T00:00:01Z
took: 4ns
judged: false
