package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestAFigureIsTheMedianOfTheRunsMeans(t *testing.T) {
	b := &bench{times: map[string][]time.Duration{}}
	for _, seconds := range []time.Duration{1, 1, 10, 2, 2, 2, 1, 9, 20} {
		b.times[quick] = append(b.times[quick], seconds*time.Second)
	}
	for runs, want := range map[int]float64{0: 2, 1: 48.0 / 9, 2: 5.15, 3: 4, 12: 2} {
		b.runs = runs
		require.InDelta(t, want, b.median(quick), 1e-9, "%d runs", runs)
	}
	require.Zero(t, b.median(hashes))
}
