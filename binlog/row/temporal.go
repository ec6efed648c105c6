package row

import (
	"errors"
	"time"
)

// This file decodes the binlog's binary dates and times. Each format has one decode function, which serves
// both the JSON writers and the typed readers.

var (
	errBadTime     = errors.New("malformed date or time")
	errOldFraction = errors.New("fractions of a second in MariaDB 5.3's format are not supported; " +
		"convert the table with ALTER TABLE ... FORCE")
)

const maxYear = 9999

// temporalPlan returns the plan for a date or time type in the binlog.
func temporalPlan(typeCode byte, fractionDigits int) plan {
	fractionSize := (fractionDigits + 1) / 2 // a byte holds two digits
	switch typeCode {
	case typeDate:
		return plan{size: 3, writeJSON: writeDate, readDateTime: decodeDate, isZeroDate: isAllZero}
	case typeTime:
		return timePlan(3+fractionSize, fractionDigits, decodeTime)
	case typeDatetime:
		return dateTimePlan(5+fractionSize, fractionDigits, decodeDatetime, isZeroDatetime)
	case typeTimestamp:
		return dateTimePlan(4+fractionSize, fractionDigits, decodeTimestamp, isAllZero)
	case typeOldTime:
		return timePlan(3, 0, decodeOldTime)
	case typeOldDatetime:
		return dateTimePlan(8, 0, decodeOldDatetime, isAllZero)
	default:
		return dateTimePlan(4, 0, decodeOldTimestamp, isAllZero)
	}
}

func dateTimePlan(size, fractionDigits int, decode func(cell []byte) (DateTime, error), isZero func(cell []byte) bool) plan {
	writeJSON := func(dst, cell []byte) ([]byte, error) {
		value, err := decode(cell)
		if err != nil {
			return nil, err
		}
		dst = value.appendTo(append(dst, '"'), fractionDigits)
		return append(dst, '"'), nil
	}
	return plan{size: size, writeJSON: writeJSON, readDateTime: decode, isZeroDate: isZero}
}

func timePlan(size, fractionDigits int, decode func(cell []byte) (timeValue, error)) plan {
	writeJSON := func(dst, cell []byte) ([]byte, error) {
		value, err := decode(cell)
		if err != nil {
			return nil, err
		}
		dst = value.appendTo(append(dst, '"'), fractionDigits)
		return append(dst, '"'), nil
	}
	return plan{size: size, writeJSON: writeJSON, readTime: decode}
}

func writeDate(dst, cell []byte) ([]byte, error) {
	value, err := decodeDate(cell)
	if err != nil {
		return nil, err
	}
	dst = value.appendDate(append(dst, '"'))
	return append(dst, '"'), nil
}

// decodeDate reads a DATE, which is the year, followed by 4 bits of month and 5 bits of day.
func decodeDate(cell []byte) (DateTime, error) {
	packed := int(littleEndian(cell))
	if packed>>9 > maxYear {
		return DateTime{}, errBadTime
	}
	return DateTime{Year: packed >> 9, Month: packed >> 5 & 15, Day: packed & 31}, nil
}

// microsecondsPerUnit scales a stored fraction of so many bytes, each of which holds two digits, to microseconds.
var microsecondsPerUnit = [...]uint64{0, 1e4, 100, 1}

func decodeFraction(stored []byte) (microsecond int) {
	return int(bigEndian(stored) * microsecondsPerUnit[len(stored)])
}

// decodeDatetime reads a DATETIME, which is five bytes for [unpackDatetime] with the top bit set, and then the fraction.
func decodeDatetime(cell []byte) (DateTime, error) {
	const topBit = 1 << 39
	return unpackDatetime(bigEndian(cell[:5])^topBit, decodeFraction(cell[5:]))
}

func isZeroDatetime(cell []byte) bool { return cell[0] == 0x80 && isAllZero(cell[1:]) }

// unpackDatetime splits year*13+month, followed by 5 bits each of day and hour, and 6 bits each of minute and second.
func unpackDatetime(packed uint64, microsecond int) (DateTime, error) {
	months := packed >> 22
	if months/13 > maxYear {
		return DateTime{}, errBadTime
	}
	return DateTime{
		Year: int(months / 13), Month: int(months % 13), Day: int(packed >> 17 & 31),
		Hour: int(packed >> 12 & 31), Minute: int(packed >> 6 & 63), Second: int(packed & 63), Microsecond: microsecond,
	}, nil
}

// decodeTimestamp reads a TIMESTAMP, which is four bytes of Unix time and then the fraction.
func decodeTimestamp(cell []byte) (DateTime, error) {
	return fromUnixTime(bigEndian(cell[:4]), decodeFraction(cell[4:]))
}

// fromUnixTime converts a TIMESTAMP to UTC. The server stores 0000-00-00 00:00:00 as the Unix time 0.
// The error is always nil. It is there so that the decode functions can return the result without copying it.
func fromUnixTime(seconds uint64, microsecond int) (DateTime, error) {
	if seconds == 0 && microsecond == 0 {
		return DateTime{}, nil
	}
	year, month, day := time.Unix(int64(seconds), 0).UTC().Date()
	secondOfDay := uint32(seconds % 86400)
	return DateTime{
		Year: year, Month: int(month), Day: day,
		Hour: int(secondOfDay / 3600), Minute: int(secondOfDay / 60 % 60), Second: int(secondOfDay % 60), Microsecond: microsecond,
	}, nil
}

// decodeTime reads a TIME. Its three bytes for [unpackTime] and its fraction form one signed number,
// which is stored with an offset so that its bytes sort in order.
func decodeTime(cell []byte) (timeValue, error) {
	offset := int64(1) << (8*len(cell) - 1)
	fractionSize := len(cell) - 3
	return unpackTime(int64(bigEndian(cell))-offset, 8*fractionSize, microsecondsPerUnit[fractionSize])
}

// unpackTime splits a signed number whose magnitude is the hours, 6 bits each of minute and second, and then the fraction.
func unpackTime(packed int64, fractionBits int, fractionUnit uint64) (timeValue, error) {
	magnitude := uint64(packed)
	if packed < 0 {
		magnitude = -magnitude
	}
	clock := magnitude >> fractionBits
	fraction := magnitude & (1<<fractionBits - 1)
	if clock>>12 > 999 {
		return timeValue{}, errBadTime
	}
	return timeValue{
		negative: packed < 0, hour: int(clock >> 12), minute: int(clock >> 6 & 63), second: int(clock & 63),
		microsecond: int(fraction * fractionUnit),
	}, nil
}

// The old formats are found in tables that were created before MySQL 5.6 or MariaDB 10.1.

// decodeOldTime reads a signed number whose decimal digits are hhhmmss.
func decodeOldTime(cell []byte) (timeValue, error) {
	number := int(signedLittleEndian(cell))
	magnitude := max(number, -number)
	return timeValue{negative: number < 0, hour: magnitude / 1e4, minute: magnitude / 100 % 100, second: magnitude % 100}, nil
}

// decodeOldDatetime reads a number whose decimal digits are YYYYMMDDhhmmss.
func decodeOldDatetime(cell []byte) (DateTime, error) {
	number := littleEndian(cell)
	if number >= 1e14 {
		return DateTime{}, errBadTime
	}
	date, clock := int(number/1e6), int(number%1e6)
	return DateTime{
		Year: date / 1e4, Month: date / 100 % 100, Day: date % 100,
		Hour: clock / 1e4, Minute: clock / 100 % 100, Second: clock % 100,
	}, nil
}

// decodeOldTimestamp reads a little-endian Unix time.
func decodeOldTimestamp(cell []byte) (DateTime, error) {
	return fromUnixTime(littleEndian(cell), 0)
}
