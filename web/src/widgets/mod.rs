//! The pieces that the views are made of.

mod controls;
mod report;
mod tabs;
mod text_box;

pub use controls::{Controls, button, part_of};
use rankplan_core::workspace::Sample;
use rankplan_core::{Error, printable};
pub use report::{FindingList, ReportView, table};
pub use tabs::Tabs;
use yew::prelude::*;

use crate::browser;
use crate::store::{Action, Store, dispatching};

/// A button that loads a sample.
pub fn sample(store: &Store, label: &str, sample: Sample) -> Html {
    button(label, dispatching(store, move |_| Action::change(move |workspace| workspace.try_sample(sample))))
}

/// Core's wording, with what it puts in backticks as code.
pub fn worded(text: &str) -> Html {
    let text = text.split('\n').map(printable).collect::<Vec<_>>().join("\n");
    // An odd backtick is the user's own, and then no pairing can be trusted.
    if text.matches('`').count() % 2 == 1 {
        return html! { {text} };
    }
    let piece = |(place, piece): (usize, &str)| {
        if place % 2 == 1 {
            html! { <code>{piece}</code> }
        } else {
            html! { {piece} }
        }
    };
    text.split('`').enumerate().map(piece).collect()
}

/// An error with its hint.
pub fn problem(error: &Error) -> Html {
    html! { <p class="problem">{worded(&error.to_string())}<span>{worded(error.hint().unwrap_or_default())}</span></p> }
}

/// The same under a control, which need not be named.
fn cause(error: &Error) -> Html {
    let line = error.line().map(|line| format!("line {line}: "));
    html! { <p class="problem">{line}{worded(error.message())}<span>{worded(error.hint().unwrap_or_default())}</span></p> }
}

/// A shell line or a few, under a title, with a button that copies them.
pub fn snippet(store: &Store, title: &'static str, text: String) -> Html {
    /// A command can list every host of a large job.
    const MOST_SHOWN: usize = 4000;
    let shown = match text.char_indices().nth(MOST_SHOWN) {
        Some((end, _)) => format!("{} … (Copy gives all of it)", &text[..end]),
        None => text.clone(),
    };
    let store = store.clone();
    html! {
        <div>
            <div class="row">
                <span class="rest faint">{title}</span>
                <button class="link" aria-label={format!("Copy: {title}")} onclick={move |_| browser::copy(&store, &text, "it")}>
                    {"Copy"}
                </button>
            </div>
            <pre class="code wrapped" tabindex="0" role="group" aria-label={title}>{shown}</pre>
        </div>
    }
}
