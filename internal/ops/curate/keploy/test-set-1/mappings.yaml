version: api.keploy.io/v1beta1
kind: TestMocksMapping
format: 1
test_set_id: test-set-1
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
  - id: get-items-by-id-51
    mock_entries: []
  - id: get-items-by-id-52
    mock_entries: []
  - id: get-items-by-id-53
    mock_entries: []
  - id: get-items-by-id-54
    mock_entries: []
  - id: get-items-by-id-55
    mock_entries: []
  - id: get-items-by-id-56
    mock_entries: []
  - id: get-items-by-id-57
    mock_entries: []
  - id: get-items-by-id-58
    mock_entries: []
  - id: get-items-by-id-59
    mock_entries: []
  - id: get-items-by-id-60
    mock_entries: []
  - id: get-items-by-id-61
    mock_entries: []
  - id: get-items-by-id-62
    mock_entries: []
  - id: get-items-by-id-63
    mock_entries: []
  - id: get-items-by-id-64
    mock_entries: []
  - id: get-items-by-id-65
    mock_entries: []
  - id: get-items-by-id-66
    mock_entries: []
  - id: get-items-by-id-67
    mock_entries: []
  - id: get-items-by-id-68
    mock_entries: []
  - id: get-items-by-id-69
    mock_entries: []
  - id: get-items-by-id-70
    mock_entries: []
  - id: get-items-by-id-71
    mock_entries: []
  - id: get-items-by-id-72
    mock_entries: []
  - id: get-items-by-id-73
    mock_entries: []
  - id: get-items-by-id-74
    mock_entries: []
  - id: get-items-by-id-75
    mock_entries: []
  - id: get-items-by-id-76
    mock_entries: []
  - id: get-items-by-id-77
    mock_entries: []
  - id: get-items-by-id-78
    mock_entries: []
  - id: get-items-by-id-79
    mock_entries: []
  - id: get-items-by-id-80
    mock_entries: []
  - id: get-items-by-id-81
    mock_entries: []
  - id: get-items-by-id-82
    mock_entries: []
  - id: get-items-by-id-83
    mock_entries: []
  - id: get-items-by-id-84
    mock_entries: []
  - id: get-items-by-id-85
    mock_entries: []
  - id: get-items-by-id-86
    mock_entries: []
  - id: get-items-by-id-87
    mock_entries: []
  - id: get-items-by-id-88
    mock_entries: []
  - id: get-items-by-id-89
    mock_entries: []
  - id: get-items-by-id-90
    mock_entries: []
  - id: get-items-by-id-91
    mock_entries: []
  - id: get-items-by-id-92
    mock_entries: []
  - id: get-items-by-id-93
    mock_entries: []
  - id: get-items-by-id-94
    mock_entries: []
  - id: get-items-by-id-95
    mock_entries: []
  - id: get-items-by-id-96
    mock_entries: []
  - id: get-items-by-id-97
    mock_entries: []
  - id: get-items-by-id-98
    mock_entries: []
  - id: get-items-by-id-99
    mock_entries: []
  - id: get-items-by-id-100
    mock_entries: []
  - id: get-items-by-id-101
    mock_entries: []
  - id: get-items-by-id-102
    mock_entries: []
  - id: get-items-by-id-103
    mock_entries: []
  - id: get-items-by-id-104
    mock_entries: []
  - id: get-items-by-id-105
    mock_entries: []
  - id: get-items-by-id-106
    mock_entries: []
  - id: get-items-by-id-107
    mock_entries: []
  - id: get-items-by-id-108
    mock_entries: []
  - id: get-items-by-id-109
    mock_entries: []
  - id: get-items-by-id-110
    mock_entries: []
  - id: get-items-by-id-111
    mock_entries: []
  - id: get-items-by-id-112
    mock_entries: []
  - id: get-items-by-id-113
    mock_entries: []
  - id: get-items-by-id-114
    mock_entries: []
  - id: get-items-by-id-115
    mock_entries: []
  - id: get-items-by-id-116
    mock_entries: []
  - id: get-items-by-id-117
    mock_entries: []
  - id: get-items-by-id-118
    mock_entries: []
  - id: get-items-by-id-119
    mock_entries: []
  - id: get-items-by-id-120
    mock_entries: []
  - id: get-items-by-id-121
    mock_entries: []
  - id: get-items-by-id-122
    mock_entries: []
  - id: get-items-by-id-123
    mock_entries: []
  - id: get-items-by-id-124
    mock_entries: []
  - id: get-items-by-id-125
    mock_entries: []
  - id: get-items-by-id-126
    mock_entries: []
  - id: get-items-by-id-127
    mock_entries: []
  - id: get-items-by-id-128
    mock_entries: []
  - id: get-items-by-id-129
    mock_entries: []
  - id: get-items-by-id-130
    mock_entries: []
  - id: get-items-by-id-131
    mock_entries: []
  - id: get-items-by-id-132
    mock_entries: []
  - id: get-items-by-id-133
    mock_entries: []
  - id: get-items-by-id-134
    mock_entries: []
  - id: get-items-by-id-135
    mock_entries: []
  - id: get-items-by-id-136
    mock_entries: []
  - id: get-items-by-id-137
    mock_entries: []
  - id: get-items-by-id-138
    mock_entries: []
  - id: get-items-by-id-139
    mock_entries: []
  - id: get-items-by-id-140
    mock_entries: []
  - id: get-items-by-id-141
    mock_entries: []
  - id: get-items-by-id-142
    mock_entries: []
  - id: get-items-by-id-143
    mock_entries: []
  - id: get-items-by-id-144
    mock_entries: []
  - id: get-items-by-id-145
    mock_entries: []
  - id: get-items-by-id-146
    mock_entries: []
  - id: get-items-by-id-147
    mock_entries: []
  - id: get-items-by-id-148
    mock_entries: []
  - id: get-items-by-id-149
    mock_entries: []
  - id: get-items-by-id-150
    mock_entries: []
  - id: get-items-by-id-151
    mock_entries: []
  - id: get-items-by-id-152
    mock_entries: []
  - id: get-items-by-id-153
    mock_entries: []
  - id: get-items-by-id-154
    mock_entries: []
  - id: get-items-by-id-155
    mock_entries: []
  - id: get-items-by-id-156
    mock_entries: []
  - id: get-items-by-id-157
    mock_entries: []
  - id: get-items-by-id-158
    mock_entries: []
  - id: get-items-by-id-159
    mock_entries: []
  - id: get-items-by-id-160
    mock_entries: []
  - id: get-items-by-id-161
    mock_entries: []
  - id: get-items-by-id-162
    mock_entries: []
  - id: get-items-by-id-163
    mock_entries: []
  - id: get-items-by-id-164
    mock_entries: []
  - id: get-items-by-id-165
    mock_entries: []
  - id: get-items-by-id-166
    mock_entries: []
  - id: get-items-by-id-167
    mock_entries: []
  - id: get-items-by-id-168
    mock_entries: []
  - id: get-items-by-id-169
    mock_entries: []
  - id: get-items-by-id-170
    mock_entries: []
  - id: get-items-by-id-171
    mock_entries: []
  - id: get-items-by-id-172
    mock_entries: []
  - id: get-items-by-id-173
    mock_entries: []
  - id: get-items-by-id-174
    mock_entries: []
  - id: get-items-by-id-175
    mock_entries: []
  - id: get-items-by-id-176
    mock_entries: []
  - id: get-items-by-id-177
    mock_entries: []
  - id: get-items-by-id-178
    mock_entries: []
  - id: get-items-by-id-179
    mock_entries: []
  - id: get-items-by-id-180
    mock_entries: []
  - id: get-items-by-id-181
    mock_entries: []
  - id: get-items-by-id-182
    mock_entries: []
  - id: get-items-by-id-183
    mock_entries: []
  - id: get-items-by-id-184
    mock_entries: []
  - id: get-items-by-id-185
    mock_entries: []
  - id: get-items-by-id-186
    mock_entries: []
  - id: get-items-by-id-187
    mock_entries: []
  - id: get-items-by-id-188
    mock_entries: []
  - id: get-items-by-id-189
    mock_entries: []
  - id: get-items-by-id-190
    mock_entries: []
  - id: get-items-by-id-191
    mock_entries: []
  - id: get-items-by-id-192
    mock_entries: []
  - id: get-items-by-id-193
    mock_entries: []
  - id: get-items-by-id-194
    mock_entries: []
  - id: get-items-by-id-195
    mock_entries: []
  - id: get-items-by-id-196
    mock_entries: []
  - id: get-items-by-id-197
    mock_entries: []
  - id: get-items-by-id-198
    mock_entries: []
  - id: get-items-by-id-199
    mock_entries: []
  - id: get-items-by-id-200
    mock_entries: []
