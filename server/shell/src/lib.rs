//! Running one command: sandbox, time-out, output cap and screening.
