"""Model-labelled words for how one person stands toward another.

Sentiment lexicons score "grief" and "die" as they do "hate", though friends grieve and die together. These seeds
tell goodwill from ill will, and mark mere fortune and misfortune as neutral.
"""

_FRIENDLY = """
adore adoration admire admiration affection affectionate affectionately ally alliance beloved befriend benefactor
betroth bless caress cherish comfort companion companionship comrade confide confidant console consolation cordial
cordially courtship darling dear dearest dearly devoted devotion dote embrace endear faithful faithfully fidelity
fond fondly fondness friend friendly friendship grateful gratitude gratefully help hug kind kindly kindness kiss
love lovely lover loving lovingly loyal loyalty partner playmate protect protector reconcile reconciliation rescue
reunite romance save sweetheart sympathy sympathize sympathetic tender tenderly tenderness thank trust trusty wed
wedding marry fiance fiancee girlfriend boyfriend buddy pal mentor sidekick teammate soulmate
"""
_WARM = """
accompany adopt advise advice agree aid amiable apologize assist assistant attach attachment attend attract bond
bride care charm cheer cheerful cheerfully chat collaborate colleague congratulate cooperate counsel
dance date defend delight eagerly encourage engaged engagement entrust esteem faith
favor favour favorite favourite feed flirt forgive forgiveness generous generosity gentle gently gift glad gladly
good goodness greet guardian guide happily happy heal honest honey hospitable intimate intimacy invite join
joy joyful laugh marriage merry mourn noble nurse offer pardon pat pity pleasant
pleasantly please praise promise propose reassure recruit relationship respect reward serve servant share shelter
smile softly soothe support sweet sweetly teach team tend together treasure visit warm warmly welcome
woo worship worthy
"""
_COLD = """
accuse accusation ambition ambitious annoy annoyance argue argument arrest arrogant avoid bitter bitterly blame
boast bribe capture catch challenge chase coldly command complain confront confrontation conceited cunning curt
curtly deceit defeat defiance defiant defy demand denounce deny disagreeable disapprove disdain dismiss dispute
displease displeasure distrust divorce dread drily escape evade expel expose false fear fierce fiercely fight flee
fool forbid force frighten frown glare greedy grim grimly growl grudge harsh harshly haughty hunt impatiently
impertinent impudent indignant indignation insolent insolence irritate irritation lie liar mock offend offence
oppose opposition outwit plot pride proud provoke punish punishment pursue pursuit rebuke refuse reject reproach
retort ridicule rob rude rudely sarcastic scheme scold seduce seize selfish severe severely sharply shoot shun sly
snap snatch steal stern sternly stiffly strike struggle sullen suspect suspicion suspicious taunt tease temper
terrify trap trick unkind unpleasant vex war battle beat bite corrupt gang henchman thug ruthless
"""
_HOSTILE = """
abduct abhor abuse adversary ambush anger angrily angry animosity antagonist antipathy assassin assassinate assault
attack avenge aversion banish betray betrayal blackmail brutal brute bully cheat conspire conspiracy contempt
contemptuous contemptuously coward cruel cruelly cruelty curse deceive despise destroy detest devour disgust dislike
enemy enmity enrage envious envy evil execute extort feud fiend flog foe furious furiously fury harass hate hateful
hatred hostile hostility humiliate imprison infuriate insult intimidate jealous jealousy kidnap kill killer knave
loathe malice malicious malignant menace murder murderer nemesis odious persecute poison quarrel rage rape rascal
resent resentment revenge rival rivalry sabotage savagely scorn scornful scornfully scoundrel slander slap slay snarl
sneer spite stab strangle threat threaten torment torture traitor treacherous treachery treason tyranny tyrant usurp
vengeance vile villain villainy violence wicked wickedness wrath wretch
"""
_NEUTRAL = """
accident afraid alas anxious anxiety bad beautiful best better cry danger dark dead death despair die difficult
disease distress doubt easy fail fine fortune free funeral great grief grieve hard hope hurt ill illness
interest lonely lose loss lucky melancholy misery miserable misfortune pain pale poor poverty pretty problem rich sad
sadly sick sigh sob sorrow sorry strange strong success suffer sure tear tired trouble unfortunate unhappy weak weary
weep well win woe wonderful worry wound wrong
brother child cousin daughter family father husband like mamma master miss mother nephew niece sister son wife
"""

STANCE = {
    word: score
    for words, score in ((_FRIENDLY, 1.0), (_WARM, 0.5), (_NEUTRAL, 0.0), (_COLD, -0.5), (_HOSTILE, -1.0))
    for word in words.split()
}
