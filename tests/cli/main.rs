//! Drives the real command line. One binary, since each would take long to link.

mod agents;
mod blocks;
mod campaigns;
mod comparing;
mod docs;
mod drivers;
mod formats;
mod help;
mod isolation;
mod layers;
mod learning;
mod nights;
mod programbench;
mod refusals;
mod release;
mod reports;
mod samples;
mod seeding;
mod slurm;
mod support;
mod terms;
mod upkeep;
mod verdicts;
mod warm;
mod web;
