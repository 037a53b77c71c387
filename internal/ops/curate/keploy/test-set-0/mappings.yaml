version: api.keploy.io/v1beta1
kind: TestMocksMapping
format: 1
test_set_id: test-set-0
tests:
  - id: get-items-by-id-1
    mock_entries: []
  - id: get-items-by-id-2
    mock_entries: []
  - id: get-items-by-id-3
    mock_entries: []
  - id: get-items-by-id-4
    mock_entries: []
  - id: get-items-by-id-5
    mock_entries: []
  - id: get-items-by-id-6
    mock_entries: []
  - id: get-items-by-id-7
    mock_entries: []
  - id: get-items-by-id-8
    mock_entries: []
  - id: get-items-by-id-9
    mock_entries: []
  - id: get-items-by-id-10
    mock_entries: []
  - id: get-items-by-id-11
    mock_entries: []
  - id: get-items-by-id-12
    mock_entries: []
  - id: get-items-by-id-13
    mock_entries: []
  - id: get-items-by-id-14
    mock_entries: []
  - id: get-items-by-id-15
    mock_entries: []
  - id: get-items-by-id-16
    mock_entries: []
  - id: get-items-by-id-17
    mock_entries: []
  - id: get-items-by-id-18
    mock_entries: []
  - id: get-items-by-id-19
    mock_entries: []
  - id: get-items-by-id-20
    mock_entries: []
  - id: get-items-by-id-21
    mock_entries: []
  - id: get-items-by-id-22
    mock_entries: []
  - id: get-items-by-id-23
    mock_entries: []
  - id: get-items-by-id-24
    mock_entries: []
  - id: get-items-by-id-25
    mock_entries: []
  - id: get-items-by-id-26
    mock_entries: []
  - id: get-items-by-id-27
    mock_entries: []
  - id: get-items-by-id-28
    mock_entries: []
  - id: get-items-by-id-29
    mock_entries: []
  - id: get-items-by-id-30
    mock_entries: []
  - id: get-items-by-id-31
    mock_entries: []
  - id: get-items-by-id-32
    mock_entries: []
  - id: get-items-by-id-33
    mock_entries: []
  - id: get-items-by-id-34
    mock_entries: []
  - id: get-items-by-id-35
    mock_entries: []
  - id: get-items-by-id-36
    mock_entries: []
  - id: get-items-by-id-37
    mock_entries: []
  - id: get-items-by-id-38
    mock_entries: []
  - id: get-items-by-id-39
    mock_entries: []
  - id: get-items-by-id-40
    mock_entries: []
  - id: get-items-by-id-41
    mock_entries: []
  - id: get-items-by-id-42
    mock_entries: []
  - id: get-items-by-id-43
    mock_entries: []
  - id: get-items-by-id-44
    mock_entries: []
  - id: get-items-by-id-45
    mock_entries: []
  - id: get-items-by-id-46
    mock_entries: []
  - id: get-items-by-id-47
    mock_entries: []
  - id: get-items-by-id-48
    mock_entries: []
  - id: get-items-by-id-49
    mock_entries: []
  - id: get-items-by-id-50
    mock_entries: []
