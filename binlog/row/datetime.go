package row

import "time"

// DateTime is the value of a DATE, DATETIME or TIMESTAMP, with the digits that the server stores.
//
// It is not a [time.Time], because MySQL can store dates that no calendar has: 0000-00-00, which is the zero DateTime,
// a partly zero date such as 2024-00-15, or 2023-02-31. A DATETIME also has no time zone. Two DateTimes can be compared with ==.
type DateTime struct {
	Year, Month, Day int
	// These are zero for a DATE.
	Hour, Minute, Second, Microsecond int
}

// UTC returns the value as a time in UTC. ok is false if the calendar has no such date.
func (d DateTime) UTC() (utc time.Time, ok bool) {
	utc = time.Date(d.Year, time.Month(d.Month), d.Day, d.Hour, d.Minute, d.Second, d.Microsecond*1000, time.UTC)
	// time.Date moves a date that does not exist into another month.
	if _, month, day := utc.Date(); int(month) != d.Month || day != d.Day {
		return time.Time{}, false
	}
	return utc, true
}

// timeValue is the value of a TIME, which lies between -838:59:59 and 838:59:59.
type timeValue struct {
	negative                          bool
	hour, minute, second, microsecond int
}

func (t timeValue) duration() time.Duration {
	seconds := t.hour*3600 + t.minute*60 + t.second
	duration := time.Duration(seconds)*time.Second + time.Duration(t.microsecond)*time.Microsecond
	if t.negative {
		return -duration
	}
	return duration
}

// maxFractionDigits is the largest number of digits in a fraction of a second.
const maxFractionDigits = 6

// The functions below write dates and times from their stored digits, with no calendar or time zone.
// So 2023-02-31, and a time that daylight saving skips, are written as they were stored.

// appendDate writes YYYY-MM-DD.
func (d *DateTime) appendDate(dst []byte) []byte {
	// Each of these is an index into digitPairs.
	century, year := uint(d.Year)/100*2, uint(d.Year)%100*2
	month, day := uint(d.Month)*2, uint(d.Day)*2
	return append(dst, digitPairs[century], digitPairs[century+1], digitPairs[year], digitPairs[year+1],
		'-', digitPairs[month], digitPairs[month+1], '-', digitPairs[day], digitPairs[day+1])
}

// appendTo writes YYYY-MM-DD hh:mm:ss, and then the first fractionDigits digits of the fraction of a second.
func (d *DateTime) appendTo(dst []byte, fractionDigits int) []byte {
	dst = append(d.appendDate(dst), ' ')
	dst = appendClock(dst, uint(d.Hour), uint(d.Minute), uint(d.Second))
	return appendFraction(dst, uint(d.Microsecond), fractionDigits)
}

// appendTo writes [-]hh:mm:ss, and then the first fractionDigits digits of the fraction of a second.
func (t *timeValue) appendTo(dst []byte, fractionDigits int) []byte {
	if t.negative {
		dst = append(dst, '-')
	}
	if t.hour >= 100 {
		dst = append(dst, byte('0'+t.hour/100))
	}
	dst = appendClock(dst, uint(t.hour)%100, uint(t.minute), uint(t.second))
	return appendFraction(dst, uint(t.microsecond), fractionDigits)
}

// appendClock writes hh:mm:ss. Each part must be below 100.
func appendClock(dst []byte, hour, minute, second uint) []byte {
	return append(dst, digitPairs[2*hour], digitPairs[2*hour+1],
		':', digitPairs[2*minute], digitPairs[2*minute+1], ':', digitPairs[2*second], digitPairs[2*second+1])
}

// appendFraction writes a point and the first count of the six digits of microsecond. It writes nothing for a count of 0.
func appendFraction(dst []byte, microsecond uint, count int) []byte {
	if count == 0 {
		return dst
	}
	// Each of these is an index into digitPairs.
	high, middle, low := microsecond/1e4%100*2, microsecond/100%100*2, microsecond%100*2
	dst = append(dst, '.', digitPairs[high], digitPairs[high+1], digitPairs[middle], digitPairs[middle+1], digitPairs[low], digitPairs[low+1])
	return dst[:len(dst)-(maxFractionDigits-count)]
}
