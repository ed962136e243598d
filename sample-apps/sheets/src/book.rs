//! The workbook, and where it is kept: as a draft in `/data`, and in the user's file once they have saved it.

use crate::draft::{self, Draft, State};
use crate::file::File;
use pico_sdk::documents::{self, Document};
use pico_sdk::tab;
use sheets_workbook::{Outcome, Saved, Settings, Workbook};
use std::time::{Duration, Instant};
use std::{io, mem};

/// A workbook that takes longer than this to write is kept only when the user pauses.
const QUICK: Duration = Duration::from_millis(30);
const PAUSE: Duration = Duration::from_millis(1500);

/// What has become of the draft.
enum Keeping {
    Kept,
    /// The last attempt failed, for this reason. The next change tries again.
    Failed(String),
    /// The draft in `/data` is another workbook's, and must stay, for this reason.
    Off(String),
}

/// Undo's history ends at a restart, but one more step leads to the earlier draft.
enum LastStep {
    Unavailable,
    Available,
    /// It has been taken, and Redo leads back to this workbook.
    Taken(Box<Workbook>),
}

pub struct Book {
    pub workbook: Workbook,
    file: Option<File>,
    /// Whether it has changes that no file of the user's has.
    pub is_unsaved: bool,
    /// Whether each change goes to the file. Save turns this on, and removing half of the cells turns it off.
    saves_itself: bool,
    /// Why the file can't take the workbook as it was last kept.
    objection: Option<String>,
    keeping: Keeping,
    last_step: LastStep,
    /// The workbook's revision when it was last looked at, and its number of cells when it was last kept.
    revision: u64,
    filled_cells: usize,
    /// When it changed, if it has since it was last kept.
    changed: Option<Instant>,
    is_slow: bool,
}

pub fn settings() -> Settings {
    Settings::new(tab::time_zone().as_deref(), tab::language().as_deref())
}

impl Book {
    /// The workbook as it was left.
    pub fn resume() -> Outcome<Self> {
        let mut book = Self {
            workbook: Workbook::new(settings())?,
            file: None,
            is_unsaved: false,
            saves_itself: false,
            objection: None,
            keeping: Keeping::Kept,
            last_step: LastStep::Unavailable,
            revision: 0,
            filled_cells: 0,
            changed: None,
            is_slow: false,
        };
        let unreadable = |cause: String| format!("your last workbook can't be read ({cause})");
        let resumed = match draft::load() {
            Ok(draft) => draft.map_or(Ok(()), |draft| book.take_draft(draft).map_err(unreadable)),
            Err(error) if error.kind() == io::ErrorKind::ResourceBusy => {
                Err("Sheets was already open elsewhere".into())
            }
            Err(error) => Err(unreadable(error.to_string())),
        };
        if let Err(reason) = resumed {
            book.keeping = Keeping::Off(reason);
        }
        Ok(book)
    }

    fn take_draft(&mut self, Draft { bytes, state }: Draft) -> Outcome {
        let document = documents::find(state.document);
        let contents = document.as_ref().and_then(|document| document.read().ok());
        let hash = contents.as_deref().map(draft::hash);
        let is_same_file = hash.is_some() && hash == state.file_hash;
        // With no changes of its own, the workbook follows the file, which another program may have changed.
        let from_file =
            contents.filter(|_| !state.is_unsaved).and_then(|file| Workbook::open(&file, settings()).ok());
        let follows_file = from_file.is_some();
        self.workbook = match from_file {
            Some(workbook) => workbook,
            None => Workbook::open(&bytes, settings())?,
        };
        self.file =
            document.map(|document| File::opened(document, hash.filter(|_| follows_file || is_same_file)));
        self.is_unsaved = state.is_unsaved || state.document != 0 && !follows_file;
        self.saves_itself = state.saves_itself && follows_file;
        self.filled_cells = self.workbook.filled_cells();
        if follows_file && !is_same_file {
            draft::forget_earlier().map_err(|error| error.to_string())?;
        }
        self.last_step = LastStep::Available;
        self.changed = Some(Instant::now());
        Ok(())
    }

    /// The number of the workbook's file.
    pub fn document(&self) -> Option<u32> {
        self.file.as_ref().map(|file| file.document.id)
    }

    /// Opens the file that a link names, unless the draft is of that file. Another workbook's unsaved draft stays.
    pub fn turn_to(&mut self, id: u32) -> Outcome {
        if self.document() == Some(id) {
            return Ok(());
        }
        let document = documents::find(id).ok_or("Sheets may no longer use that file. Open it again.")?;
        if self.is_unsaved {
            self.keeping = Keeping::Off("the draft is another workbook's".into());
        }
        self.open(document)
    }

    pub fn name(&self) -> &str {
        self.file.as_ref().map_or("Untitled.xlsx", |file| &file.document.name)
    }

    /// Where the workbook's changes are.
    pub fn status(&self) -> &'static str {
        match self.keeping {
            _ if !self.is_unsaved && self.saves_itself => "Saved as you type",
            _ if !self.is_unsaved => "",
            Keeping::Kept => "Kept here, but not yet in a file",
            Keeping::Failed(_) | Keeping::Off(_) => "Not saved",
        }
    }

    /// What the user must know to keep their work, for as long as it holds.
    pub fn warning(&self) -> Option<String> {
        if let Some(objection) = &self.objection {
            return Some(format!(
                "{objection} It stays as it is, and Save puts this workbook in a new file."
            ));
        }
        match &self.keeping {
            Keeping::Failed(reason) | Keeping::Off(reason) if !self.saves_itself => {
                Some(format!("This workbook is not kept until you save it to a file: {reason}."))
            }
            _ => None,
        }
    }

    pub fn clear(&mut self) -> Outcome {
        self.start(Workbook::new(settings())?, None)
    }

    pub fn open(&mut self, document: Document) -> Outcome {
        let failure = |cause: String| format!("{} can't be opened: {cause}", document.name);
        // Reading a file tells the documents service that its changes have been seen, even if it can't be opened.
        let bytes = document.read().map_err(|error| failure(error.to_string()))?;
        let hash = Some(draft::hash(&bytes));
        if let Some(file) = self.file.as_mut().filter(|file| file.document.id == document.id) {
            file.hash = file.hash.filter(|_| file.hash == hash);
        }
        let workbook = Workbook::open(&bytes, settings()).map_err(failure)?;
        self.start(workbook, Some(File::opened(document, hash)))
    }

    fn start(&mut self, workbook: Workbook, file: Option<File>) -> Outcome {
        self.swap(workbook);
        self.file = file;
        self.objection = None;
        self.is_unsaved = false;
        self.forget_earlier()
    }

    /// Puts in another workbook, and returns the one that it replaces.
    fn swap(&mut self, workbook: Workbook) -> Workbook {
        self.revision = workbook.revision();
        self.filled_cells = workbook.filled_cells();
        self.is_unsaved = true;
        self.saves_itself = false;
        self.changed = Some(Instant::now());
        self.is_slow = false;
        mem::replace(&mut self.workbook, workbook)
    }

    fn forget_earlier(&mut self) -> Outcome {
        self.last_step = LastStep::Unavailable;
        match self.keeping {
            Keeping::Off(_) => Ok(()),
            _ => draft::forget_earlier().map_err(|error| error.to_string()),
        }
    }

    pub fn undo(&mut self) -> Outcome {
        if self.workbook.undo()? || !matches!(self.last_step, LastStep::Available) {
            return Ok(());
        }
        let Some(bytes) = draft::earlier().map_err(|error| error.to_string())? else { return Ok(()) };
        let earlier = Workbook::open(&bytes, settings())?;
        draft::keep_as_earlier().map_err(|error| error.to_string())?;
        self.last_step = LastStep::Taken(Box::new(self.swap(earlier)));
        Ok(())
    }

    pub fn redo(&mut self) -> Outcome {
        if self.workbook.redo()?
            || self.workbook.revision() > 0
            || !matches!(self.last_step, LastStep::Taken(_))
        {
            return Ok(());
        }
        self.keep()?;
        draft::keep_as_earlier().map_err(|error| error.to_string())?;
        if let LastStep::Taken(later) = mem::replace(&mut self.last_step, LastStep::Available) {
            self.swap(*later);
        }
        Ok(())
    }

    /// Asks where, if the workbook has no file or mustn't replace the one that it has.
    pub fn save(&mut self, elsewhere: bool) -> Outcome {
        let saved = self.workbook.save().map_err(|error| format!("Not saved: {error}"))?;
        let file = self.file.as_mut().filter(|file| !elsewhere && file.is_writable());
        if file.map_or(Ok(false), |file| file.replace(&saved))? || self.save_as(&saved)? {
            self.is_unsaved = false;
            self.saves_itself = true;
        }
        self.revision = self.workbook.revision();
        self.store_draft(&saved);
        Ok(())
    }

    /// Returns false if the user cancels.
    fn save_as(&mut self, saved: &Saved) -> Outcome<bool> {
        self.objection = self.file.as_ref().and_then(|file| file.objection(saved));
        let suggestion = match self.objection {
            Some(_) => format!("{} (copy).xlsx", self.name().trim_end_matches(".xlsx")),
            None => self.name().into(),
        };
        let chosen =
            documents::save_as(&suggestion, &["xlsx"]).map_err(|error| format!("Not saved: {error}"))?;
        let Some(document) = chosen else { return Ok(false) };
        if self.objection.is_some() && self.file.as_ref().is_some_and(|file| file.document.id == document.id)
        {
            return Err(format!("Not saved: choose a name other than {}.", document.name));
        }
        self.file = Some(File::create(document, saved)?);
        Ok(true)
    }

    /// Keeps what has changed. Returns how long to wait before calling it again, if that must wait.
    pub fn attend(&mut self, has_focus: bool) -> Outcome<Option<Duration>> {
        if self.revision != self.workbook.revision() {
            self.revision = self.workbook.revision();
            self.changed = Some(Instant::now());
            self.is_unsaved = true;
        }
        match self.changed.map(|then| PAUSE.checked_sub(then.elapsed())) {
            Some(Some(wait)) if self.is_slow && has_focus => Ok(Some(wait)),
            Some(_) => self.keep().map(|()| None),
            None => Ok(None),
        }
    }

    fn keep(&mut self) -> Outcome {
        let began = Instant::now();
        self.changed = None;
        let saved = self.workbook.save().map_err(|error| {
            if !matches!(self.keeping, Keeping::Off(_)) {
                self.keeping = Keeping::Failed(error.clone());
            }
            format!("Not saved: {error}")
        })?;
        // Emptying a workbook may be a slip, so it reaches the file only if the user says so.
        let removed = self.filled_cells.saturating_sub(self.workbook.filled_cells());
        self.saves_itself &= removed < 2 || removed * 2 < self.filled_cells;
        let mut outcome = Ok(());
        if let Some(file) = self.file.as_mut().filter(|_| self.saves_itself && self.is_unsaved) {
            let replaced = file.replace(&saved);
            self.saves_itself = replaced == Ok(true);
            self.is_unsaved = !self.saves_itself;
            outcome = replaced.map(drop);
        }
        self.store_draft(&saved);
        self.is_slow = began.elapsed() > QUICK;
        outcome
    }

    fn store_draft(&mut self, saved: &Saved) {
        let had_objection = self.objection.is_some();
        self.objection = self.file.as_ref().and_then(|file| file.objection(saved));
        let filled_before = mem::replace(&mut self.filled_cells, self.workbook.filled_cells());
        if matches!(self.keeping, Keeping::Off(_)) {
            return;
        }
        let state = State {
            document: self.file.as_ref().map_or(0, |file| file.document.id),
            is_unsaved: self.is_unsaved,
            saves_itself: self.saves_itself,
            file_hash: self.file.as_ref().and_then(|file| file.hash).filter(|_| self.objection.is_none()),
        };
        let mut prepared = Ok(());
        if had_objection && self.objection.is_none() {
            // The earlier draft may lack what the file has, and must not come to replace it.
            prepared = draft::forget_earlier();
        } else if self.filled_cells + 1 < filled_before || self.filled_cells == 0 && filled_before > 0 {
            prepared = draft::keep_as_earlier();
            self.last_step = LastStep::Unavailable;
        }
        self.keeping = match prepared.and_then(|()| draft::store(&saved.bytes, &state)) {
            Ok(()) => Keeping::Kept,
            Err(error) => Keeping::Failed(error.to_string()),
        };
    }
}
