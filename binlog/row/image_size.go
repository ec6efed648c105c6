package row

// Size returns the number of bytes in the image's cells, as the server sent them.
func (img *Image) Size() int {
	size := 0
	for i := range img.cells {
		size += len(img.cells[i].data)
	}
	return size
}
