//! What the fuzz targets share. Whatever a reader accepts must also survive everything done with it later.

use std::io::sink;

use rankplan_core::launcher::{Launcher, Settings};
use rankplan_core::plan::{PictureOptions, Plan};
use rankplan_core::{Report, Style};

/// Larger plans are valid, but only slow the search down.
const MOST_RANKS: u32 = 200;

pub fn draw(report: &Report) {
    for style in [Style::Text, Style::Markdown, Style::Csv] {
        report.render(style);
    }
}

pub fn use_plan(plan: &Plan) {
    if plan.rank_count() > MOST_RANKS {
        return;
    }
    draw(&plan.report());
    plan.picture(&PictureOptions::default());
    plan.write_json(&mut sink()).unwrap();
    for launcher in Launcher::all() {
        if let Ok(launch) = launcher.express(plan, &Settings::default()) {
            launch.write(&mut sink()).unwrap();
        }
    }
}
