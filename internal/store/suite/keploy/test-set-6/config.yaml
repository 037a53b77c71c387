version: 1
started: 2020-03-04T10:20:30Z
judged: false
