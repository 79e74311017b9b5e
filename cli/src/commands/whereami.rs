//! `rankplan whereami`.

use rankplan_core::{Error, Result};

use super::Outcome;

#[derive(clap::Args)]
#[command(hide = true)]
pub struct Whereami {}

impl Whereami {
    pub fn run(self) -> Result<Outcome> {
        Err(Error::new("`whereami` is not built yet"))
    }
}
