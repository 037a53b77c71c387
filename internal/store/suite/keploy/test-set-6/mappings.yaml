version: api.keploy.io/v1beta1
kind: TestMocksMapping
format: 1
test_set_id: test-set-6
tests:
  - id: get-a-1
    mock_entries:
      - name: mock-0
        kind: Http
