//! `rankplan verify`.

use rankplan_core::{Error, Result};

use super::Outcome;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Verify {}

impl Verify {
    pub fn run(self) -> Result<Outcome> {
        Err(Error::new("`verify` is not built yet"))
    }
}
