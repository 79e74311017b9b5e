//! `rankplan explain`.

use rankplan_core::{Result, checks};

use super::Outcome;
use crate::output::{Destination, Format};

/// Say why a check exists and how to fix what it finds, or list the checks
#[derive(clap::Args)]
#[command(after_help = "Example:\n  rankplan explain master-addr-loopback")]
pub struct Explain {
    /// The id in a finding's brackets
    check: Option<String>,

    /// How to print the result
    #[arg(long, value_enum, default_value_t)]
    format: Format,

    #[command(flatten)]
    destination: Destination,
}

impl Explain {
    pub fn run(self) -> Result<Outcome> {
        match &self.check {
            Some(id) => {
                let check = checks::find(id)?;
                self.destination.show(self.format, || check.report(), || check.to_json())?;
            }
            None => self.destination.show(self.format, checks::report, checks::to_json)?,
        }
        Ok(Outcome::Done)
    }
}
