// Jobscript reads a Kubernetes Indexed Job strictly, as the API's types define it, and prints its container's script.
package main

import (
	"fmt"
	"log"
	"os"

	batch "k8s.io/api/batch/v1"
	"sigs.k8s.io/yaml"
)

func main() {
	text, err := os.ReadFile(os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	var job batch.Job
	if err := yaml.UnmarshalStrict(text, &job); err != nil {
		log.Fatal(err)
	}
	if mode := job.Spec.CompletionMode; job.APIVersion != batch.SchemeGroupVersion.String() || mode == nil || *mode != batch.IndexedCompletion {
		log.Fatal("not an Indexed Job")
	}
	fmt.Print(job.Spec.Template.Spec.Containers[0].Command[2])
}
