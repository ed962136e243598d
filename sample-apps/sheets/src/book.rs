//! The workbook, and where it is kept: always as a draft in `/data`, and in the user's file once they have saved it.

use ironcalc::base::{Model, UserModel};
use pico_sdk::documents::{self, Document};
use std::fs;
use std::io::{self, Cursor};
use std::time::{Duration, Instant};

const DRAFT: &str = "/data/draft.xlsx";
/// The document's number, whether it lags the draft, and whether it is saved by itself.
const STATE: &str = "/data/state";
/// A workbook that takes longer than this to write is kept only when the user pauses.
const QUICK: Duration = Duration::from_millis(30);
const PAUSE: Duration = Duration::from_millis(1500);

pub type Outcome<T = ()> = Result<T, String>;

pub struct Book {
    pub model: UserModel<'static>,
    pub document: Option<Document>,
    /// Whether it has changes that no file of the user's has.
    pub is_unsaved: bool,
    /// Only after the first Save: the engine leaves out what it doesn't know of a file, such as charts.
    pub saves_itself: bool,
    /// False if the draft could not be read, and so must not be replaced.
    keeps_draft: bool,
    changed: Option<Instant>,
    is_slow: bool,
}

impl Book {
    /// As it was left, and why not if it isn't.
    pub fn resume() -> Outcome<(Self, Option<String>)> {
        let model = UserModel::new_empty("Untitled", "en", "UTC", "en")?;
        let mut book = Self {
            model,
            document: None,
            is_unsaved: false,
            saves_itself: false,
            keeps_draft: true,
            changed: None,
            is_slow: false,
        };
        let draft = match fs::read(DRAFT) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok((book, None)),
            bytes => bytes.map_err(|error| error.to_string()).and_then(|bytes| decode(&bytes)),
        };
        let failure = draft.map(|model| book.model = model).err();
        if let Some(cause) = failure {
            book.keeps_draft = false;
            return Ok((
                book,
                Some(format!(
                    "Your last workbook can't be read, so this one is not kept until you save it: {cause}"
                )),
            ));
        }
        let state = fs::read_to_string(STATE).unwrap_or_default();
        let mut fields = state.split(' ');
        book.document = fields.next().and_then(|id| documents::find(id.parse().ok()?));
        book.is_unsaved = fields.next() != Some("false") || book.document.is_none();
        // Another program may have changed the file since.
        match book.document.clone().filter(|_| !book.is_unsaved).map(|document| book.open(document)) {
            Some(Ok(())) => book.saves_itself = fields.next() == Some("true"),
            Some(Err(_)) => book.is_unsaved = true,
            None => {}
        }
        Ok((book, None))
    }

    pub fn name(&self) -> &str {
        self.document.as_ref().map_or("Untitled.xlsx", |document| &document.name)
    }

    pub fn clear(&mut self) -> Outcome {
        self.replace(UserModel::new_empty("Untitled", "en", "UTC", "en")?, None)
    }

    pub fn open(&mut self, document: Document) -> Outcome {
        let model = document.read().map_err(|error| error.to_string()).and_then(|bytes| decode(&bytes));
        self.replace(
            model.map_err(|cause| format!("{} can't be opened: {cause}", document.name))?,
            Some(document),
        )
    }

    /// Asks where, if it must.
    pub fn save(&mut self, elsewhere: bool) -> Outcome {
        if elsewhere || self.document.as_ref().is_none_or(|document| documents::find(document.id).is_none()) {
            let chosen =
                documents::save_as(self.name(), &["xlsx"]).map_err(|error| format!("Not saved: {error}"))?;
            let Some(document) = chosen else { return Ok(()) };
            self.document = Some(document);
        }
        (self.saves_itself, self.is_unsaved) = (true, true);
        self.keep()
    }

    /// Keeps what has changed. Returns how long to wait before calling it again, if that must wait.
    pub fn attend(&mut self, has_focus: bool) -> Outcome<Option<Duration>> {
        // The engine's queue for other copies of the workbook is empty unless something has changed.
        let queue = self.model.flush_send_queue();
        if queue != self.model.flush_send_queue() {
            (self.changed, self.is_unsaved) = (Some(Instant::now()), true);
        }
        match self.changed.map(|then| PAUSE.checked_sub(then.elapsed())) {
            Some(Some(wait)) if self.is_slow && has_focus => Ok(Some(wait)),
            Some(_) => self.keep().map(|()| None),
            None => Ok(None),
        }
    }

    fn replace(&mut self, model: UserModel<'static>, document: Option<Document>) -> Outcome {
        (self.model, self.document, self.is_unsaved, self.saves_itself) = (model, document, false, false);
        self.changed = Some(Instant::now());
        Ok(())
    }

    fn keep(&mut self) -> Outcome {
        let began = Instant::now();
        self.changed = None;
        let bytes = ironcalc::export::save_xlsx_to_writer(self.model.get_model(), Cursor::new(Vec::new()));
        let bytes = bytes.map_err(|error| format!("Not saved: {error}"))?.into_inner();
        let file = self.document.as_ref().filter(|_| self.saves_itself && self.is_unsaved);
        let saved = file.map_or(Ok(()), |file| file.write(&bytes).map(|()| self.is_unsaved = false));
        self.saves_itself &= saved.is_ok();
        let id = self.document.as_ref().map_or(0, |document| document.id);
        let state = format!("{id} {} {}", self.is_unsaved, self.saves_itself);
        let drafted = if self.keeps_draft {
            replace(STATE, state.as_bytes()).and_then(|()| replace(DRAFT, &bytes))
        } else {
            Ok(())
        };
        self.is_slow = began.elapsed() > QUICK;
        saved.and(drafted).map_err(|error| format!("Not saved: {error}"))
    }
}

fn decode(bytes: &[u8]) -> Outcome<UserModel<'static>> {
    let workbook = ironcalc::import::load_from_xlsx_bytes(bytes, "Workbook", "en", "UTC")
        .map_err(|error| error.to_string())?;
    let mut model = UserModel::from_model(Model::from_workbook(workbook, "en")?);
    model.evaluate();
    Ok(model)
}

fn replace(path: &str, bytes: &[u8]) -> io::Result<()> {
    fs::write("/data/next", bytes).and_then(|()| fs::rename("/data/next", path))
}
