package tree

// Pair gives each of want the index of a partner in got, which is as long: an equal
// one if there is any, and otherwise one of those that are left, in order.
func Pair[T comparable](want, got []T) (order []int) {
	order = make([]int, len(want))
	taken, free := make([]bool, len(got)), map[T][]int{}
	for i := range got {
		if taken[i] = want[i] == got[i]; !taken[i] {
			free[got[i]] = append(free[got[i]], i)
		}
	}
	var unpaired []int
	for i := range want {
		if want[i] == got[i] {
			order[i] = i
		} else if equal := free[want[i]]; len(equal) > 0 {
			order[i], taken[equal[0]], free[want[i]] = equal[0], true, equal[1:]
		} else {
			unpaired = append(unpaired, i)
		}
	}
	for i := range got {
		if !taken[i] {
			order[unpaired[0]], unpaired = i, unpaired[1:]
		}
	}
	return order
}

// PairNodes is Pair for recorded and live nodes. now says what a recorded text is in this run.
func PairNodes(recorded, live []Node, now func(string) string) (order []int) {
	want, got := make([]string, len(recorded)), make([]string, len(live))
	for i := range want {
		want[i], got[i] = recorded[i].Rewrite(now).String(), live[i].String()
	}
	return Pair(want, got)
}

// Inverse returns the order that undoes one, or nil if that moves nothing.
func Inverse(order []int) []int {
	inverse, moves := make([]int, len(order)), false
	for to, from := range order {
		inverse[from], moves = to, moves || from != to
	}
	if !moves {
		return nil
	}
	return inverse
}

// Permute returns a list with its item order[i] at i. A list of another length than order stays as it is.
func (n Node) Permute(order []int) Node {
	if n.Kind != List || len(n.Kids) != len(order) {
		return n
	}
	return n.Map(func(i int, _ Node) Node { return n.Kids[order[i]] })
}

// Update returns n with what change makes of its field of that name, if it has one.
func (n Node) Update(key string, change func(Node) Node) Node {
	if !n.Get(key).Exists() {
		return n
	}
	return n.Map(func(_ int, field Node) Node {
		if field.Key == key {
			return change(field)
		}
		return field
	})
}

// Set returns n with another value in its field of that name, if it has one.
func (n Node) Set(key string, value Node) Node {
	return n.Update(key, func(Node) Node { return value })
}
