package suite

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
)

// partSize keeps each committed file below the 50 MiB at which GitHub warns. The rest of a longer one goes into NAME.2, NAME.3 and so on.
const partSize = 48 << 20

func partName(name string, number int) string {
	if number == 1 {
		return name
	}
	return fmt.Sprint(name, ".", number)
}

// writeParts writes the first part last, so that no reader finds it without the others.
func (s *Suite) writeParts(name string, data []byte) error {
	count := max(1, (len(data)+partSize-1)/partSize)
	err := s.removeParts(name, count+1)
	for number := count; number > 0 && err == nil; number-- {
		err = s.write(partName(name, number), data[(number-1)*partSize:min(number*partSize, len(data))], quick)
	}
	return err
}

func (s *Suite) removeParts(name string, from int) (err error) {
	for number := from; err == nil; number++ {
		err = s.inside(partName(name, number), func(root *os.Root) error { return root.Remove(partName(name, number)) })
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func readParts(root *os.Root, name string, limit int64) ([]byte, error) {
	data, err := readPlain(root.OpenFile, name, limit)
	for number := 2; err == nil && len(data) >= (number-1)*partSize; number++ {
		var part []byte
		if part, err = readPlain(root.OpenFile, partName(name, number), limit-int64(len(data))); errors.Is(err, fs.ErrNotExist) {
			return data, nil
		}
		data = append(data, part...)
	}
	return data, err
}
