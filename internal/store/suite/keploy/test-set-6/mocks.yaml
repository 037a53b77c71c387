# A working copy of sha256:108918619cd4b33bbeaddc5f1c509633042168dd540cee7480e5900bd06941ca
version: provenflow/v1
kind: Http
name: mock-0
spec:
  at: 2020-03-04T10:20:30Z
  request:
    method: GET
    path: /b
    header:
      Authorization: Bearer 2lA6lA1Fe4Cg5Dx9Jm8C
