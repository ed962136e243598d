//! The cache's disk: chunks in a heap, and an index of them and of the parts that they make.
//!
//! A chunk's bytes are written before its row, so a kill at any moment leaves at worst an unused gap. Nothing
//! is flushed: whatever a power cut damages fails an app's check, and is fetched again.

mod eviction;
mod heap;
mod recent;

pub use eviction::Keeping;

use crate::fault::{Fault, Result};
use crate::plan::Plan;
use heap::Heap;
use pico_control::cache::Settings;
use pico_image::recipe::{Chunk, Recipe};
use pico_image::{Hash, Part, PartId};
use recent::Recent;
use rusqlite::{Connection, ErrorCode, OptionalExtension, params};
use std::ffi::OsStr;
use std::fs::File;
use std::ops::Range;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::sync::Arc;

const FORMAT: u32 = 1;
const SCHEMA: &str = "
    CREATE TABLE chunks (hash BLOB PRIMARY KEY, offset INTEGER NOT NULL, length INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE parts (key BLOB PRIMARY KEY, hash BLOB NOT NULL, length INTEGER NOT NULL, whole INTEGER NOT NULL,
                        used INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TABLE recipes (key BLOB PRIMARY KEY, checksum BLOB NOT NULL, recipe BLOB NOT NULL);
    CREATE TABLE kept (app BLOB NOT NULL, key BLOB NOT NULL, PRIMARY KEY (app, key)) WITHOUT ROWID;";
/// Tables that an index of this format may lack. `prefixes` says how much is stored, from the start, of a part
/// that ends in on-demand files.
const OPTIONAL_TABLES: &str = "
    CREATE TABLE IF NOT EXISTS recent (hash BLOB NOT NULL, offset INTEGER NOT NULL, length INTEGER NOT NULL);
    CREATE TABLE IF NOT EXISTS prefixes (key BLOB PRIMARY KEY, length INTEGER NOT NULL) WITHOUT ROWID;";

/// Names a part together with its recipe, so that a publisher who lies in one spoils only their own app.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct PartKey(Hash);

impl From<&Part> for PartKey {
    fn from(part: &Part) -> Self {
        let mut hasher = blake3::Hasher::new();
        Self(
            hasher
                .update(&part.id.hash)
                .update(&part.id.length.to_le_bytes())
                .update(&part.recipe.hash)
                .finalize()
                .into(),
        )
    }
}

pub struct Store {
    index: Connection,
    recent: Recent,
    heap: Heap,
}

impl Store {
    /// Opens every file that it will ever need. A damaged store is emptied; a newer one is left alone.
    pub fn open(settings: &Settings) -> Result<Self> {
        let folder = Path::new(OsStr::from_bytes(&settings.folder));
        std::fs::create_dir_all(folder)?;
        let heap = Heap::new(
            File::options()
                .read(true)
                .write(true)
                .create(true)
                .truncate(false)
                .open(folder.join("chunks"))?,
        );
        // The last cache on this profile may still be dying.
        heap.file.lock()?;
        let path = folder.join("index.sqlite");
        match Self::connect(&path) {
            Ok((index, FORMAT)) if heap.is_marked() => {
                match index.execute_batch(OPTIONAL_TABLES).and_then(|()| Recent::load(&index)) {
                    Ok(recent) => return Ok(Self { index, recent, heap }),
                    Err(error) if error.sqlite_error_code() == Some(ErrorCode::DiskFull) => {
                        return Err(Fault::Trouble(format!("can't write {}: {error}", path.display())));
                    }
                    Err(error) => log::warn!("the cache starts afresh, since its index is damaged: {error}"),
                }
            }
            Ok((_, newer)) if newer > FORMAT => {
                return Err(Fault::Trouble(format!(
                    "{} has format {newer}, which needs a newer Picodesk",
                    folder.display()
                )));
            }
            // The cache is new, or its chunks have gone.
            Ok(_) => {}
            Err(error) => log::warn!("the cache starts afresh, since its index can't be read: {error}"),
        }
        for suffix in ["sqlite-wal", "sqlite"] {
            // If one is there and stays, connecting says why.
            let _ = std::fs::remove_file(path.with_extension(suffix));
        }
        let create = || {
            let (index, _) = Self::connect(&path)?;
            index
                .execute_batch(&format!(
                    "BEGIN; {SCHEMA} {OPTIONAL_TABLES} PRAGMA user_version = {FORMAT}; COMMIT;"
                ))
                .map(|()| index)
        };
        let index =
            create().map_err(|error| Fault::Trouble(format!("can't create {}: {error}", path.display())))?;
        heap.reset()?;
        Ok(Self { index, recent: Recent::default(), heap })
    }

    fn connect(path: &Path) -> rusqlite::Result<(Connection, u32)> {
        let index = Connection::open(path)?;
        index.set_db_config(rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, true)?;
        // With these, SQLite needs no file but the database and its log.
        index.execute_batch(
            "PRAGMA locking_mode = EXCLUSIVE; PRAGMA temp_store = MEMORY; PRAGMA synchronous = OFF",
        )?;
        let format = index.query_row("PRAGMA user_version", [], |row| row.get(0))?;
        if format <= FORMAT {
            // Each start reads the whole log, so it is kept short. Lookups are random, so up to 16 MiB of the
            // index stay in memory, which is enough for 300,000 chunks.
            index.execute_batch(
                "PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; \
                 PRAGMA wal_autocheckpoint = 64; PRAGMA journal_size_limit = 262144; PRAGMA cache_size = -16384",
            )?;
        }
        if format == FORMAT {
            index.execute_batch("SELECT 1 FROM chunks, parts, recipes, kept LIMIT 0")?;
        }
        Ok((index, format))
    }

    pub fn heap(&self) -> Arc<File> {
        self.heap.file.clone()
    }

    /// Where a chunk is in the heap.
    pub fn find(&self, chunk: &Chunk) -> Result<Option<u64>> {
        if let Some(offset) = self.recent.find(chunk) {
            return Ok(Some(offset));
        }
        self.sql(|index| {
            let mut query =
                index.prepare_cached("SELECT offset FROM chunks WHERE hash = ? AND length = ?")?;
            Ok(query
                .query_row(params![chunk.hash, chunk.length], |row| row.get::<_, i64>(0))
                .optional()?
                .map(i64::cast_unsigned))
        })
    }

    /// Keeps those of these chunks, which the caller has hashed, that are new.
    pub fn add_chunks<'a>(&mut self, chunks: impl Iterator<Item = (&'a Chunk, &'a [u8])>) -> Result {
        if !self.heap.is_surveyed() {
            self.survey()?;
        }
        let mut added = Vec::new();
        for (chunk, bytes) in chunks {
            if self.find(chunk)?.is_none() {
                added.push((chunk, self.heap.write(bytes)?));
            }
        }
        self.add_rows(&added)
    }

    /// `None` also if it is damaged.
    pub fn recipe(&self, key: PartKey, part: &PartId) -> Result<Option<Recipe>> {
        let row = |row: &rusqlite::Row<'_>| Ok((row.get::<_, Hash>(0)?, row.get::<_, Vec<u8>>(1)?));
        let found = self.sql(|index| {
            index.query_row("SELECT checksum, recipe FROM recipes WHERE key = ?", [key.0], row).optional()
        })?;
        Ok(found
            .filter(|(checksum, bytes)| blake3::hash(bytes) == *checksum)
            .and_then(|(_, bytes)| Recipe::parse(&bytes, part).ok()))
    }

    /// A recipe's bytes, which the caller must not trust.
    pub fn recipe_with_hash(&self, hash: &Hash) -> Result<Option<Vec<u8>>> {
        self.sql(|index| {
            index
                .query_row("SELECT recipe FROM recipes WHERE checksum = ?", [hash], |row| row.get(0))
                .optional()
        })
    }

    /// The recipe of a part that claims to be these bytes, whole or not.
    pub fn any_recipe_of(&self, id: &PartId) -> Result<Option<Recipe>> {
        let query = "SELECT key FROM parts WHERE hash = ? AND length = ? ORDER BY used DESC";
        let row = params![id.hash, id.length.cast_signed()];
        let key = self.sql(|index| index.query_row(query, row, |row| row.get(0).map(PartKey)).optional())?;
        key.map_or(Ok(None), |key| self.recipe(key, id))
    }

    pub fn read_chunk(&self, chunk: &Chunk) -> Result<Option<Vec<u8>>> {
        let Some(offset) = self.find(chunk)? else { return Ok(None) };
        let mut bytes = vec![0; chunk.length as usize];
        self.heap.file.read_exact_at(&mut bytes, offset)?;
        Ok(Some(bytes))
    }

    pub fn add_recipe(&mut self, part: &Part, recipe: &Recipe) -> Result {
        let (key, bytes) = (PartKey::from(part).0, recipe.encode());
        self.transaction(|index| {
            index.execute(
                "INSERT OR REPLACE INTO recipes VALUES (?, ?, ?)",
                params![key, blake3::hash(&bytes).as_bytes(), bytes],
            )?;
            index.execute("DELETE FROM prefixes WHERE key = ?", [key])?;
            let row = params![key, part.id.hash, part.id.length.cast_signed()];
            let insert = "INSERT OR REPLACE INTO parts
                          VALUES (?, ?, ?, 0, (SELECT 1 + coalesce(max(used), 0) FROM parts))";
            index.execute(insert, row).map(drop)
        })
    }

    pub fn is_whole(&self, key: PartKey) -> Result<bool> {
        self.sql(|index| index.prepare_cached("SELECT 1 FROM parts WHERE key = ? AND whole")?.exists([key.0]))
    }

    pub fn set_whole(&self, key: PartKey, whole: bool) -> Result {
        self.sql(|index| {
            index
                .execute("UPDATE parts SET whole = ?2 WHERE key = ?1 AND whole != ?2", params![key.0, whole])
                .map(drop)
        })
    }

    /// Whether the first `length` bytes of a part are known to be stored.
    pub fn has_prefix(&self, key: PartKey, length: u64) -> Result<bool> {
        Ok(self.is_whole(key)? || self.prefix(key)? >= length)
    }

    fn prefix(&self, key: PartKey) -> Result<u64> {
        self.sql(|index| {
            let mut query = index.prepare_cached("SELECT length FROM prefixes WHERE key = ?")?;
            let length = query.query_row([key.0], |row| row.get::<_, i64>(0)).optional()?;
            Ok(length.map_or(0, i64::cast_unsigned))
        })
    }

    pub fn set_prefix(&self, key: PartKey, length: u64) -> Result {
        let row = params![key.0, length.cast_signed()];
        self.sql(|index| index.execute("INSERT OR REPLACE INTO prefixes VALUES (?, ?)", row).map(drop))
    }

    pub fn has_all(&self, plan: &Plan) -> Result<bool> {
        plan.is_all_stored(|chunk| Ok(self.find(chunk)?.is_some()))
    }

    /// A whole part that claims to be these bytes.
    pub fn whole_part(&self, id: &PartId) -> Result<Option<PartKey>> {
        let query = "SELECT key FROM parts WHERE hash = ? AND length = ? AND whole ORDER BY used DESC";
        self.sql(|index| {
            index
                .query_row(query, params![id.hash, id.length.cast_signed()], |row| row.get(0).map(PartKey))
                .optional()
        })
    }

    /// Rehashes chunks, and drops those that are damaged. Returns how many were.
    pub fn scrub(&mut self, chunks: &[Chunk]) -> Result<u64> {
        let (mut damaged, mut bytes) = (Vec::new(), Vec::new());
        for chunk in chunks {
            let Some(offset) = self.find(chunk)? else { continue };
            bytes.resize(chunk.length as usize, 0);
            if self.heap.file.read_exact_at(&mut bytes, offset).is_err() || blake3::hash(&bytes) != chunk.hash
            {
                damaged.push(chunk.hash);
            }
        }
        if !damaged.is_empty() {
            self.merge_recent()?;
            self.transaction(|index| {
                damaged
                    .iter()
                    .try_for_each(|hash| index.execute("DELETE FROM chunks WHERE hash = ?", [hash]).map(drop))
            })?;
            self.recount()?;
        }
        Ok(damaged.len() as u64)
    }

    /// Every chunk with its place, in the heap's order.
    pub fn chunks(&self) -> Result<Vec<(Chunk, Range<u64>)>> {
        let query = "SELECT hash, length, offset FROM chunks
                     UNION ALL SELECT hash, length, offset FROM recent ORDER BY offset";
        self.rows(query, |row| {
            let (chunk, offset) =
                (Chunk { hash: row.get(0)?, length: row.get(1)? }, row.get::<_, i64>(2)?.cast_unsigned());
            Ok((chunk, offset..offset.saturating_add(chunk.length.into())))
        })
    }

    /// Starts afresh if SQLite finds the index damaged.
    pub fn check_index(&self) -> Result {
        let verdict: String =
            self.sql(|index| index.query_row("PRAGMA integrity_check(1)", [], |row| row.get(0)))?;
        if verdict == "ok" { Ok(()) } else { self.abandon() }
    }

    fn survey(&mut self) -> Result {
        let used = self.chunks()?;
        self.heap.survey(used.into_iter().map(|(_, range)| range));
        Ok(())
    }

    fn rows<T>(
        &self,
        query: &str,
        row: impl FnMut(&rusqlite::Row<'_>) -> rusqlite::Result<T>,
    ) -> Result<Vec<T>> {
        self.sql(|index| index.prepare(query)?.query_map([], row)?.collect())
    }

    fn transaction(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<()>) -> Result {
        self.sql(|index| {
            let transaction = index.unchecked_transaction()?;
            work(&transaction).and_then(|()| transaction.commit())
        })
    }

    fn sql<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        work(&self.index).map_err(|error| match error.sqlite_error_code() {
            // An error that isn't SQLite's own is a value of the wrong shape.
            Some(ErrorCode::DatabaseCorrupt | ErrorCode::NotADatabase) | None => self.abandon(),
            _ => Fault::Trouble(format!("the cache can't use its index: {error}")),
        })
    }

    /// A jailed process can't make a new index. So it marks this one as void, and leaves that to its successor.
    fn abandon(&self) -> ! {
        let _ = self.heap.file.set_len(0);
        std::process::exit(1)
    }
}
