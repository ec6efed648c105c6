package row

import "fmt"

// vectorElementSize is the size of each element of a VECTOR, which is stored as a series of FLOATs.
const vectorElementSize = 4

// vectorPlan serves both the binlog and a SELECT, which send a VECTOR in the same form.
func vectorPlan(lengthSize int) plan {
	return plan{lengthSize: lengthSize, writeJSON: writeVector, appendVector: appendVector, isDocument: true}
}

func checkVectorSize(cell []byte) error {
	if len(cell)%vectorElementSize != 0 {
		return fmt.Errorf("a VECTOR of %d bytes is not a whole number of floats", len(cell))
	}
	return nil
}

func appendVector(dst []float32, cell []byte) ([]float32, error) {
	if err := checkVectorSize(cell); err != nil {
		return nil, err
	}
	for i := 0; i < len(cell); i += vectorElementSize {
		dst = append(dst, float32(decodeFloat(cell[i:])))
	}
	return dst, nil
}

func writeVector(dst, cell []byte) ([]byte, error) {
	if err := checkVectorSize(cell); err != nil {
		return nil, err
	}
	dst = append(dst, '[')
	for i := 0; i < len(cell); i += vectorElementSize {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = appendJavaFloat(dst, decodeFloat(cell[i:]), 32)
	}
	return append(dst, ']'), nil
}
