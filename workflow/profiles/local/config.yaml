# A long study on one machine: every core and GPU, and one failure does not stop the rest.
cores: all
keep-going: true
