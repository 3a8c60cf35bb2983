# Reads the excuses, the real crate's results and ours. Prints a table, and fails unless ours will do.

# The files hold 73 tests, of which one is commented out.
BEGIN { all = 72; least = 65; print "| Test | rdkafka | Ours | |\n|---|---|---|---|" }

FILENAME == ARGV[1] { if ($1 != "#") excuse[$1] = substr($0, length($1) + 2); next }

FILENAME == ARGV[2] { real[$1] = $2; real_run++; real_passed += $2 == "ok"; next }

{
    run++
    passed += $2 == "ok"
    note = $1 in excuse ? excuse[$1] : ""
    if (($2 == "ok") == ($1 in excuse)) {
        note = $2 == "ok" ? "**It needs no excuse.**" : "**It has no excuse.**"
        wrong++
    }
    print "| " $1 " | " real[$1] " | " $2 " | " note " |"
}

END {
    printf "\nrdkafka passes %d of %d, and ours %d of %d.\n", real_passed, real_run, passed, run
    exit real_run != all || run != all || real_passed < least || passed < least || wrong > 0
}
