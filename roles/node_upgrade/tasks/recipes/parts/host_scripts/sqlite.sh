# The datastore of a single K3s server. A plain copy would miss what is still in the write-ahead log.

sqlite_file() { echo "$(data_folder "$1")/server/db/state.db"; }

# with_sqlite CODE FILE...: this script's parent is the Python that Ansible runs on the host, wherever that is.
with_sqlite() {
  code=$1
  shift
  timeout "$RESTART_TIMEOUT" "/proc/$PPID/exe" -c "import sqlite3, sys; $code" "$@"
}

check_sqlite() {
  with_sqlite "sqlite3.Connection.backup" 2>/dev/null || fail "its Python cannot back up SQLite: that takes 3.7, with sqlite3"
  [ "$(head -c 15 "$1" | tr -d '\000')" = "SQLite format 3" ] || fail "$1 is not a database that can be read"
}

copy_sqlite() {
  with_sqlite "copy = sqlite3.connect(sys.argv[2]); sqlite3.connect(sys.argv[1]).backup(copy)
copy.execute('PRAGMA journal_mode=DELETE')" "$1" "$2"
}

is_whole_sqlite() {
  [ -s "$1" ] && [ "$(with_sqlite "print(sqlite3.connect(sys.argv[1]).execute('PRAGMA quick_check').fetchone()[0])" "$1")" = ok ]
}
