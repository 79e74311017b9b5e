//! `rankplan explain`.

use rankplan_core::{Result, checks};

use super::Outcome;
use crate::output::ReportFlags;

#[derive(clap::Args)]
#[command(after_help = "Example:\n  rankplan explain master-addr-loopback")]
pub struct Explain {
    /// The id in a finding's brackets
    check: Option<String>,

    #[command(flatten)]
    output: ReportFlags,
}

impl Explain {
    pub fn run(self) -> Result<Outcome> {
        match &self.check {
            Some(id) => {
                let check = checks::find(id)?;
                self.output.show(|| check.report(), || check.to_json())?;
            }
            None => self.output.show(checks::report, checks::to_json)?,
        }
        Ok(Outcome::Done)
    }
}
