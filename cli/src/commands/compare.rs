//! `rankplan compare`.

use rankplan_core::{Error, Result};

use super::Outcome;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Compare {}

impl Compare {
    pub fn run(self) -> Result<Outcome> {
        Err(Error::new("`compare` is not built yet"))
    }
}
