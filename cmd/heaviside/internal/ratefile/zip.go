package ratefile

import (
	"archive/zip"
	"bytes"
	"path"
	"slices"
	"strings"
)

// zipSignature is how a zip file starts.
const zipSignature = "PK\x03\x04"

// unzip returns the content of the only CSV, JSON or XML file in an archive.
func unzip(data []byte) ([]byte, error) {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return nil, errorf("the zip file is damaged or cut short: %w", err)
	}
	var rateFiles []*zip.File
	for _, member := range archive.File {
		// Excel and OpenDocument spreadsheets are zip files too. These members identify them.
		if member.Name == "[Content_Types].xml" || member.Name == "mimetype" {
			return nil, unknownKind("a spreadsheet's own format, such as xlsx or ods; save it as CSV")
		}
		if isRateFileName(member.Name) {
			rateFiles = append(rateFiles, member)
		}
	}
	if len(rateFiles) != 1 {
		return nil, errorf("the zip file holds %d CSV, JSON or XML files, and must hold one", len(rateFiles))
	}
	content, err := readMember(rateFiles[0])
	if err != nil {
		return nil, errorf("unzip %.80q: %w", rateFiles[0].Name, err)
	}
	return content, nil
}

func isRateFileName(memberPath string) bool {
	name := strings.ToLower(path.Base(memberPath))
	if strings.HasPrefix(name, ".") {
		return false // An archive made on a Mac has a hidden file of metadata for each real one.
	}
	return slices.Contains([]string{".csv", ".json", ".xml"}, path.Ext(name))
}

func readMember(member *zip.File) ([]byte, error) {
	content, err := member.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	return readLimited(content)
}
