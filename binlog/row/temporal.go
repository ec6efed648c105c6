package row

import (
	"errors"
	"time"
)

// This file decodes the binlog's binary dates and times. Each format has one decode method, which serves
// both the JSON writers and the typed readers.
//
// The methods fill in their receiver, a field at a time, and are never called through a function value.
// Returning the struct, or copying it, makes writing a cell about 40% slower.

var (
	errBadTime     = errors.New("malformed date or time")
	errOldFraction = errors.New("fractions of a second in MariaDB 5.3's format are not supported; " +
		"convert the table with ALTER TABLE ... FORCE")
)

const maxYear = 9999

// temporalPlan returns the plan for a date or time type in the binlog.
func temporalPlan(typeCode byte, fractionDigits int) plan {
	format := temporalFormat{typeCode: typeCode, fractionDigits: fractionDigits}
	fractionSize := (fractionDigits + 1) / 2 // a byte holds two digits
	switch typeCode {
	case typeDate:
		return plan{size: 3, writeJSON: writeDate, readDateTime: readDate, isZeroDate: isAllZero}
	case typeTime, typeOldTime:
		return plan{size: 3 + fractionSize, writeJSON: format.writeTime, readTime: format.readTime}
	case typeDatetime:
		return plan{size: 5 + fractionSize, writeJSON: format.writeDateTime, readDateTime: format.readDateTime, isZeroDate: isZeroDatetime}
	case typeOldDatetime:
		return plan{size: 8, writeJSON: format.writeDateTime, readDateTime: format.readDateTime, isZeroDate: isAllZero}
	default: // typeTimestamp or typeOldTimestamp
		return plan{size: 4 + fractionSize, writeJSON: format.writeDateTime, readDateTime: format.readDateTime, isZeroDate: isAllZero}
	}
}

func readDate(cell []byte) (value DateTime, err error) {
	err = value.decodeDate(cell)
	return value, err
}

func writeDate(dst, cell []byte) ([]byte, error) {
	var value DateTime
	if err := value.decodeDate(cell); err != nil {
		return nil, err
	}
	dst = value.appendDate(append(dst, '"'))
	return append(dst, '"'), nil
}

// temporalFormat says how a TIME, DATETIME or TIMESTAMP column is stored.
// The old formats are found in tables that were created before MySQL 5.6 or MariaDB 10.1.
type temporalFormat struct {
	typeCode       byte
	fractionDigits int
}

func (f temporalFormat) readDateTime(cell []byte) (value DateTime, err error) {
	err = value.decode(f.typeCode, cell)
	return value, err
}

func (f temporalFormat) writeDateTime(dst, cell []byte) ([]byte, error) {
	var value DateTime
	if err := value.decode(f.typeCode, cell); err != nil {
		return nil, err
	}
	dst = value.appendTo(append(dst, '"'), f.fractionDigits)
	return append(dst, '"'), nil
}

func (f temporalFormat) readTime(cell []byte) (value timeValue, err error) {
	err = value.decode(f.typeCode, cell)
	return value, err
}

func (f temporalFormat) writeTime(dst, cell []byte) ([]byte, error) {
	var value timeValue
	if err := value.decode(f.typeCode, cell); err != nil {
		return nil, err
	}
	dst = value.appendTo(append(dst, '"'), f.fractionDigits)
	return append(dst, '"'), nil
}

// decodeDate reads a DATE, which is the year, followed by 4 bits of month and 5 bits of day.
func (d *DateTime) decodeDate(cell []byte) error {
	packed := int(littleEndian(cell))
	d.Year = packed >> 9
	d.Month = packed >> 5 & 15
	d.Day = packed & 31
	if d.Year > maxYear {
		return errBadTime
	}
	return nil
}

// decode reads a DATETIME or a TIMESTAMP into d, which must be zero.
func (d *DateTime) decode(typeCode byte, cell []byte) error {
	switch typeCode {
	case typeDatetime: // five bytes of packed date and time with the top bit set, and then the fraction
		const topBit = 1 << 39
		return d.unpack(bigEndian(cell[:5])^topBit, decodeFraction(cell[5:]))
	case typeTimestamp: // four bytes of Unix time, and then the fraction
		d.setUnixTime(bigEndian(cell[:4]), decodeFraction(cell[4:]))
		return nil
	case typeOldTimestamp: // a little-endian Unix time
		d.setUnixTime(littleEndian(cell), 0)
		return nil
	default:
		return d.decodeOldDatetime(cell)
	}
}

func isZeroDatetime(cell []byte) bool { return cell[0] == 0x80 && isAllZero(cell[1:]) }

// microsecondsPerUnit scales a stored fraction to microseconds. It is indexed by the fraction's size in bytes.
var microsecondsPerUnit = [...]uint64{0, 1e4, 100, 1}

func decodeFraction(stored []byte) (microsecond int) {
	return int(bigEndian(stored) * microsecondsPerUnit[len(stored)])
}

// unpack splits year*13+month, followed by 5 bits each of day and hour, and 6 bits each of minute and second.
func (d *DateTime) unpack(packed uint64, microsecond int) error {
	months := packed >> 22
	if months/13 > maxYear {
		return errBadTime
	}
	d.Year = int(months / 13)
	d.Month = int(months % 13)
	d.Day = int(packed >> 17 & 31)
	d.Hour = int(packed >> 12 & 31)
	d.Minute = int(packed >> 6 & 63)
	d.Second = int(packed & 63)
	d.Microsecond = microsecond
	return nil
}

// setUnixTime converts a TIMESTAMP to UTC. The server stores 0000-00-00 00:00:00 as the Unix time 0, which leaves d unchanged.
func (d *DateTime) setUnixTime(seconds uint64, microsecond int) {
	if seconds == 0 && microsecond == 0 {
		return
	}
	year, month, day := time.Unix(int64(seconds), 0).UTC().Date()
	secondOfDay := uint32(seconds % 86400)
	d.Year = year
	d.Month = int(month)
	d.Day = day
	d.Hour = int(secondOfDay / 3600)
	d.Minute = int(secondOfDay / 60 % 60)
	d.Second = int(secondOfDay % 60)
	d.Microsecond = microsecond
}

// decodeOldDatetime reads a number whose decimal digits are YYYYMMDDhhmmss.
func (d *DateTime) decodeOldDatetime(cell []byte) error {
	number := littleEndian(cell)
	if number >= 1e14 {
		return errBadTime
	}
	date, clock := int(number/1e6), int(number%1e6)
	d.Year, d.Month, d.Day = date/1e4, date/100%100, date%100
	d.Hour, d.Minute, d.Second = clock/1e4, clock/100%100, clock%100
	return nil
}

// decode reads a TIME. Its three bytes of packed time and its fraction form one signed number,
// which is stored with an offset so that its bytes sort in order.
func (t *timeValue) decode(typeCode byte, cell []byte) error {
	if typeCode == typeOldTime {
		t.decodeOldTime(cell)
		return nil
	}
	offset := int64(1) << (8*len(cell) - 1)
	fractionSize := len(cell) - 3
	return t.unpack(int64(bigEndian(cell))-offset, uint(8*fractionSize), microsecondsPerUnit[fractionSize])
}

// unpack splits a signed number whose magnitude is the hours, 6 bits each of minute and second, and then the fraction.
func (t *timeValue) unpack(packed int64, fractionBits uint, fractionUnit uint64) error {
	magnitude := uint64(max(packed, -packed))
	clock := magnitude >> fractionBits
	fraction := magnitude & (1<<fractionBits - 1)
	if clock>>12 > 999 {
		return errBadTime
	}
	t.negative = packed < 0
	t.hour = int(clock >> 12)
	t.minute = int(clock >> 6 & 63)
	t.second = int(clock & 63)
	t.microsecond = int(fraction * fractionUnit)
	return nil
}

// decodeOldTime reads a signed number whose decimal digits are hhhmmss.
func (t *timeValue) decodeOldTime(cell []byte) {
	number := int(signedLittleEndian(cell))
	magnitude := max(number, -number)
	t.negative = number < 0
	t.hour, t.minute, t.second = magnitude/1e4, magnitude/100%100, magnitude%100
}
