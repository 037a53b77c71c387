version: 1
secrets:
  - name: authorization-1
    standIn: 2lA6lA1Fe4Cg5Dx9Jm8C
    value: 9fK2xQ7Lm4Zp8Rt1Vb6N
#
