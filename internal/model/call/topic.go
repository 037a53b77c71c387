package call

// SQL returns the statement that a call runs or describes, if it has one.
func (find Protocols) SQL(c *Call) string {
	if find.Of(c).SQL == nil {
		return ""
	}
	return c.Request.Get("sql").Text + c.Request.Get("describe").Text
}

// Topic is what stays of a call when a developer edits it: the verb and table of a statement, or else the label.
func (find Protocols) Topic(c *Call) string {
	if sql := find.SQL(c); sql != "" {
		return find.Of(c).SQL.Title(sql)
	}
	return find.Label(c)
}

// SameTopic reports whether c may be an edit of mock.
func (find Protocols) SameTopic(mock, c *Call) bool {
	return mock.Protocol == c.Protocol && (mock.Destination == c.Destination || mock.Destination == "") && find.Topic(mock) == find.Topic(c)
}

// Distance is the length of what two keys do not share at either end.
func Distance(a, b string) int {
	for a != "" && b != "" && a[0] == b[0] {
		a, b = a[1:], b[1:]
	}
	for a != "" && b != "" && a[len(a)-1] == b[len(b)-1] {
		a, b = a[:len(a)-1], b[:len(b)-1]
	}
	return len(a) + len(b)
}
