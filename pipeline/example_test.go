package pipeline_test

import (
	"fmt"

	"heaviside/pipeline"
)

// A handler is a plain function, so a test calls it with a new task and no broker.
func ExampleNewTask() {
	type order struct {
		Customer string
		Cents    int
	}
	addOrder := func(task *pipeline.Task[int], o order) error {
		total, _ := task.Get(o.Customer)
		total += o.Cents
		task.Set(o.Customer, total)
		return pipeline.EmitValue(task, "totals", o.Customer, total, pipeline.JSON[int]())
	}

	task := pipeline.NewTask[int](0)
	for _, o := range []order{{"ada", 250}, {"ada", 100}} {
		if err := addOrder(task, o); err != nil {
			fmt.Println(err)
		}
	}
	for _, record := range task.Emitted() {
		fmt.Printf("%s: %s=%s\n", record.Topic, record.Key, record.Value)
	}
	fmt.Println(task.Get("ada"))
	// Output:
	// totals: ada=250
	// totals: ada=350
	// 350 true
}
