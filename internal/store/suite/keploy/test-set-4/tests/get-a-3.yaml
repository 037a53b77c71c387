version: api.keploy.io/v1beta1
kind: Http
name: get-a-3
spec:
  metadata: {}
  req:
    method: GET
    proto_major: 0
    proto_minor: 0
    url: http://localhost/a
    header: {}
    body: b
    timestamp: 1970-01-01T00:16:42Z
  resp:
    status_code: 200
    header: {}
    body: ""
    body_ref:
      path: assets/get-a-3/response
      size: 100000
    status_message: OK
    timestamp: 1970-01-01T00:16:42.000000002Z
  objects: []
  created: 1002
curl: |-
  curl --request 'GET' \
    --url 'http://localhost/a' \
    --data-raw 'b'
