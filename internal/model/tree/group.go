package tree

// Values lists the values of a field that is a list only when it is repeated.
func Values(field Node) []Node {
	switch field.Kind {
	case List:
		return field.Kids
	case Absent:
		return nil
	}
	return []Node{field}
}

// Grouped makes an object of fields, gathering those of one name in a list.
func Grouped(fields []Node) Node {
	var groups []Node
	place := map[string]int{}
	for _, field := range fields {
		i, seen := place[field.Key]
		if !seen {
			i, place[field.Key] = len(groups), len(groups)
			groups = append(groups, Arr().As(field.Key))
		}
		groups[i].Kids = append(groups[i].Kids, field.As(""))
	}
	for i, group := range groups {
		if len(group.Kids) == 1 {
			groups[i] = group.Kids[0].As(group.Key)
		}
	}
	return Obj(groups...)
}
