"""Labels that say that a code is no answer, such as "Don't know" or "-9. Refused"."""

import re
from functools import lru_cache

# A label is cut into phrases, and marks a non-answer if one of them is all of this.
_NON_ANSWER = r"""(?x)
    (i\ |i'd\ |r\ |respondent\ )?(
        (do|does|did|can|could|would)\ ?(not|n?'?t)\ ?
            (know|say|choose|remember|recall|answer|respond)(?!\ (how\ )?to\ )(\ .*)?
        |((do|does|did)\ ?(not|n'?t)\ (want|wish|care)|(would\ )?(prefer|choose|chose|rather)s?\ not
            |unable|unwilling|declined?|refuse[ds]?)
            (\ to)?\ (answer|say|state|respond|disclose|specify|give|provide|tell)(\ .*)?
        |did\ not\ (give|provide)\ an?\ (answer|response)
        |refuse[ds]?(\ question)?|refusal|declined)
    |does\ ?(not|n'?t)\ apply(\ to\ .*)?
    |(no|non|invalid|item\ non|multiple)\ ?(answer|response|reply|data|information|interview)s?
        (\ (given|provided|recorded|available))?
    |(\w+\ ){0,2}not\ (answered|applicable|ascertained|asked|in\ universe|stated|reported|specified
        |recorded|determined|interviewed|collected|coded|codable)(\ (in|on|for|to|by|this)\b.*)?
    |not\ (available|known|given|provided|calculated)(\ (in|this)\b.*)?
    |(\w+\ )?(missing|unknown)|(missing|unknown)\ (values?|data|age|amount|number|year|if\ .*)
    |inapplicable|unanswered|unspecified|undetermined|uncode?able|illegible|blank|suppressed
    |out\ of\ (universe|range)|wild\ code|(implausible|invalid)(\ value)?
    |((in)?valid\ |legitimate\ |logical\ )?skip(ped)?(\ on\ web)?
    |(dk|rf|ref|na|nr|ns|nc|ka|iap|inap|niu|nsp)(\ ?(dk|rf|ref|na|nr|nc))*
    |(ich\ )?wei(ss|ß)\ (ich\ |es\ )?nicht|keine\ (angabe|antwort)|(\w+\ )?verweigert
    |trifft\ nicht\ zu|nicht\ (erhoben|zutreffend)
    |(je\ )?ne\ (sai[st]|se\ prononce)\ pas|refus(\ de\ répondre)?|sans\ (réponse|objet)
    |(non|pas\ de)\ réponse|non\ concerné
    |no\ (sabe|sé|contesta|responde|aplica)|sin\ (respuesta|dato)s?
    |não\ (sabe|sei|respondeu?|se\ aplica)|sem\ resposta|ignorado
    |non\ (s[ao]|risponde)|weet\ (ik\ |het\ )?niet|geen\ antwoord"""
_UNDECIDED = "not sure|unsure|undecided|no opinion|(hard|difficult) to (say|answer)"


@lru_cache(maxsize=4_096)
def marks_non_answer(label: str) -> bool:
    """Whether a label such as `-9. Refused` or `DK/NA` says that there is no answer."""
    return any(re.fullmatch(_NON_ANSWER, phrase) for phrase in _phrases(label))


@lru_cache(maxsize=4_096)
def marks_undecided(label: str) -> bool:
    """Whether it is like "Not sure": an answer in the middle of a scale, and none beyond it."""
    return any(re.fullmatch(_UNDECIDED, phrase) for phrase in _phrases(label))


def _phrases(label: str) -> list[str]:
    """A label's alternatives, in lower case and without codes or signs."""
    text = re.sub("[’´`]", "'", label.casefold())
    text = re.sub(r"\b([ndk])[/.] ?([akr])\b", r"\1\2", text)  # N/A is one word
    pieces = re.split(r"[/,;:()\[\].|–—]| or | - ", text)
    return [" ".join(re.findall(r"[^\W\d_]+(?:'[^\W\d_]+)?", piece)) for piece in pieces]
