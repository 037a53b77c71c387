version: api.keploy.io/v1beta1
kind: TestMocksMapping
format: 1
test_set_id: test-set-1
tests:
  - id: get-a-1
    mock_entries:
      - name: mock-0
        kind: Http
  - id: get-a-2
    mock_entries:
      - name: mock-1
        kind: Http
      - name: mock-2
        kind: Http
