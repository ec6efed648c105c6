// Package rate defines currency symbols and exact decimal exchange rates, as every rate service uses them.
//
// A rate is the number of units of a currency that one unit of the base currency buys. It appears in two scales.
// The currency table in MySQL stores thousandths (803), and everything downstream uses plain units (0.803).
// No value in this package ever passes through a float.
//
// Start with [Symbol] and [Decimal]. [Row.Writes] turns a change to the currency table into changes of rates.
// [Table], [Published] and [Stored] are HTTP bodies that a service and `heaviside import` both need.
package rate
