version: 1
judged: false
