package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

func oneTable(c *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("%s takes the name of one table", c.Name())
	}
	return nil
}

// namedTables keeps an operator's control from reaching every table by a slip.
func namedTables(c *cobra.Command, args []string) error {
	if len(args) == 0 {
		return fmt.Errorf("name the tables to %s", c.Name())
	}
	return nil
}

func pathFirst(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name the folder or the file to check, such as closes/2026-03")
	}
	return nil
}

func periodFirst(_ *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.New("name the period, such as 2026-03")
	}
	return nil
}
