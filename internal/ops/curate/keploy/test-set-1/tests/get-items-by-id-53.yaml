version: api.keploy.io/v1beta1
kind: Http
name: get-items-by-id-53
spec:
  metadata: {}
  req:
    method: GET
    proto_major: 1
    proto_minor: 1
    url: http://localhost:80/items/52
    header: {}
    body: ""
    timestamp: 2001-09-09T01:47:32Z
  resp:
    status_code: 200
    header: {}
    body: old
    status_message: OK
    timestamp: 2001-09-09T01:47:32Z
  objects: []
  created: 1000000052
  app_port: 80
curl: |-
  curl --request 'GET' \
    --url 'http://localhost:80/items/52'
