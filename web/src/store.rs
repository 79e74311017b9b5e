//! The page's state: the workspace, its history for undo, and the last message.

use std::rc::Rc;

use rankplan_core::workspace::{Field, Workspace};
use rankplan_core::{Error, Result};
use yew::prelude::*;

const MOST_UNDO_STEPS: usize = 100;

pub type Store = UseReducerHandle<State>;

#[derive(Clone, Default, PartialEq)]
pub struct State {
    pub workspace: Workspace,
    past: Vec<Workspace>,
    future: Vec<Workspace>,
    /// Keystrokes in one control are undone together.
    typing_in: Option<&'static str>,
    pub message: Option<Result<String>>,
}

type Change = Box<dyn FnOnce(&mut Workspace) -> Result<String>>;

pub enum Action {
    /// A keystroke in the control with this id.
    Type(&'static str, Change),
    /// Changes what is looked at, which undo passes over.
    Show(Field, String),
    /// A step of its own, with what to tell the user, if anything. If it fails, nothing changes.
    Change(Change),
    Undo,
    Redo,
    Tell(Option<Result<String>>),
}

impl Action {
    pub fn change(change: impl FnOnce(&mut Workspace) -> Result<String> + 'static) -> Self {
        Self::Change(Box::new(change))
    }

    /// A change with nothing to tell.
    pub fn quietly(change: impl FnOnce(&mut Workspace) -> Result<()> + 'static) -> Self {
        Self::change(|workspace| change(workspace).map(|()| String::new()))
    }

    pub fn set(field: Field, value: impl Into<String>) -> Self {
        let value = value.into();
        Self::quietly(move |workspace| workspace.set(field, &value))
    }

    pub fn type_in(field: Field, text: String) -> Self {
        Self::Type(
            field.key(),
            Box::new(move |workspace| workspace.set(field, &text).map(|()| String::new())),
        )
    }

    pub fn fail(error: Error) -> Self {
        Self::Tell(Some(Err(error)))
    }
}

impl State {
    pub fn new(workspace: Workspace, earlier: Option<Workspace>, message: Option<Result<String>>) -> Self {
        Self { workspace, past: Vec::from_iter(earlier), message, ..Self::default() }
    }

    /// What Undo would bring back.
    pub fn earlier(&self) -> Option<&Workspace> {
        self.past.last()
    }

    pub fn get(&self, field: Field) -> &str {
        self.workspace.get(field)
    }

    pub fn can_undo(&self) -> bool {
        !self.past.is_empty()
    }

    pub fn can_redo(&self) -> bool {
        !self.future.is_empty()
    }

    fn apply(
        &mut self,
        typing_in: Option<&'static str>,
        change: impl FnOnce(&mut Workspace) -> Result<String>,
    ) {
        let mut changed = self.workspace.clone();
        let outcome = change(&mut changed);
        if outcome.is_ok() && changed != self.workspace {
            let before = std::mem::replace(&mut self.workspace, changed);
            if typing_in.is_none() || typing_in != self.typing_in {
                self.past.push(before);
                self.past.drain(..self.past.len().saturating_sub(MOST_UNDO_STEPS));
            }
            self.future.clear();
            self.typing_in = typing_in;
        }
        self.message = Some(outcome).filter(|outcome| outcome.as_deref() != Ok(""));
    }
}

impl Reducible for State {
    type Action = Action;

    fn reduce(self: Rc<Self>, action: Action) -> Rc<Self> {
        let mut state = Rc::unwrap_or_clone(self);
        match action {
            Action::Type(control, change) => state.apply(Some(control), change),
            Action::Show(field, choice) => state.message = state.workspace.set(field, &choice).err().map(Err),
            Action::Change(change) => state.apply(None, change),
            Action::Undo | Action::Redo => {
                let (from, to) = match action {
                    Action::Undo => (&mut state.past, &mut state.future),
                    _ => (&mut state.future, &mut state.past),
                };
                to.extend(from.pop().map(|workspace| std::mem::replace(&mut state.workspace, workspace)));
                (state.typing_in, state.message) = (None, None);
            }
            Action::Tell(message) => state.message = message,
        }
        Rc::new(state)
    }
}

#[hook]
pub fn use_store() -> Store {
    use_context().expect("the app provides the store")
}

/// A callback that dispatches the action made from its event.
pub fn dispatching<E: 'static>(store: &Store, action: impl Fn(E) -> Action + 'static) -> Callback<E> {
    let dispatcher = store.dispatcher();
    Callback::from(move |event| dispatcher.dispatch(action(event)))
}
