version: api.keploy.io/v1beta1
kind: Http
name: get-a-1
spec:
  metadata: {}
  req:
    method: GET
    proto_major: 0
    proto_minor: 0
    url: http://localhost/a
    header:
      Authorization: Bearer 2lA6lA1Fe4Cg5Dx9Jm8C
    body: ""
    timestamp: 2020-03-04T10:20:30Z
  resp:
    status_code: 0
    header: {}
    body: ""
    status_message: ""
    timestamp: 2020-03-04T10:20:30Z
  objects: []
  created: 1583317230
curl: |-
  curl --request 'GET' \
    --url 'http://localhost/a' \
    --header 'Authorization: Bearer 2lA6lA1Fe4Cg5Dx9Jm8C'
