# shellcheck shell=bash
# A graph with an open vocabulary spells the words that it lacks in fragments: "zeb" is
# <unk>:▁z <unk>:e <unk>:b. These filters make words of them.

# join_fragments: for lines of an utterance's id and its words.
join_fragments() {
  LC_ALL=C sed '/ <unk>:/{ s/ <unk>:▁/ /g; s/ <unk>://g; s/  */ /g; s/ $//; }'
}

# join_ctm_fragments: for a CTM with confidences. A word gets the least of its fragments'.
join_ctm_fragments() {
  LC_ALL=C awk '
    function finish() {
      if (word != "") printf "%s %s %.3f %s %s\n", source, start, end - start, word, confidence
      word = source = ""
    }
    $5 !~ /^<unk>:/ { finish(); print; next }
    {
      text = substr($5, length("<unk>:") + 1)
      if (sub(/^▁/, "", text) || source != $1 " " $2) {
        finish()
        source = $1 " " $2
        start = $3
        confidence = $6
      }
      word = word text
      end = $3 + $4
      if ($6 < confidence) confidence = $6
    }
    END { finish() }'
}
