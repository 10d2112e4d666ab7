<?xml version="1.0" encoding="UTF-8"?>
<!DOCTYPE LexicalResource SYSTEM "http://globalwordnet.github.io/schemas/WN-LMF-1.3.dtd">
<LexicalResource xmlns:dc="https://globalwordnet.github.io/schemas/dc/">
<Lexicon id="test-en" label="Test" language="en" email="" license="MIT" version="1">
<LexicalEntry id="en-word-vehicle-0"><Lemma writtenForm="vehicle" partOfSpeech="n"/><Sense id="en-vehicle-0" synset="en-vehicle"></Sense></LexicalEntry>
<LexicalEntry id="en-word-car-0"><Lemma writtenForm="car" partOfSpeech="n"/><Sense id="en-car-0" synset="en-car"></Sense></LexicalEntry>
<LexicalEntry id="en-word-car-1"><Lemma writtenForm="automobile" partOfSpeech="n"/><Sense id="en-car-1" synset="en-car"></Sense></LexicalEntry>
<LexicalEntry id="en-word-sedan-0"><Lemma writtenForm="sedan" partOfSpeech="n"/><Sense id="en-sedan-0" synset="en-sedan"></Sense></LexicalEntry>
<LexicalEntry id="en-word-coupe-0"><Lemma writtenForm="coupe" partOfSpeech="n"/><Sense id="en-coupe-0" synset="en-coupe"></Sense></LexicalEntry>
<LexicalEntry id="en-word-happy-0"><Lemma writtenForm="happy" partOfSpeech="n"/><Sense id="en-happy-0" synset="en-happy"><SenseRelation relType="derivation" target="en-happiness-0"/></Sense></LexicalEntry>
<LexicalEntry id="en-word-happiness-0"><Lemma writtenForm="happiness" partOfSpeech="n"/><Sense id="en-happiness-0" synset="en-happiness"></Sense></LexicalEntry>
<LexicalEntry id="en-word-good-0"><Lemma writtenForm="good" partOfSpeech="n"/><Sense id="en-good-0" synset="en-good"><SenseRelation relType="antonym" target="en-bad-0"/></Sense></LexicalEntry>
<LexicalEntry id="en-word-bad-0"><Lemma writtenForm="bad" partOfSpeech="n"/><Sense id="en-bad-0" synset="en-bad"></Sense></LexicalEntry>
<LexicalEntry id="en-word-weekday-0"><Lemma writtenForm="weekday" partOfSpeech="n"/><Sense id="en-weekday-0" synset="en-weekday"></Sense></LexicalEntry>
<LexicalEntry id="en-word-monday-0"><Lemma writtenForm="Monday" partOfSpeech="n"/><Sense id="en-monday-0" synset="en-monday"></Sense></LexicalEntry>
<LexicalEntry id="en-word-tuesday-0"><Lemma writtenForm="Tuesday" partOfSpeech="n"/><Sense id="en-tuesday-0" synset="en-tuesday"></Sense></LexicalEntry>
<Synset id="en-vehicle" ili="i1" partOfSpeech="n"></Synset>
<Synset id="en-car" ili="i2" partOfSpeech="n"><SynsetRelation relType="hypernym" target="en-vehicle"/></Synset>
<Synset id="en-sedan" ili="i3" partOfSpeech="n"><SynsetRelation relType="hypernym" target="en-car"/></Synset>
<Synset id="en-coupe" ili="i4" partOfSpeech="n"><SynsetRelation relType="hypernym" target="en-car"/></Synset>
<Synset id="en-happy" ili="i5" partOfSpeech="n"></Synset>
<Synset id="en-happiness" ili="i6" partOfSpeech="n"></Synset>
<Synset id="en-good" ili="i7" partOfSpeech="n"></Synset>
<Synset id="en-bad" ili="i8" partOfSpeech="n"></Synset>
<Synset id="en-weekday" ili="i9" partOfSpeech="n"></Synset>
<Synset id="en-monday" ili="i10" partOfSpeech="n"><SynsetRelation relType="hypernym" target="en-weekday"/></Synset>
<Synset id="en-tuesday" ili="i11" partOfSpeech="n"><SynsetRelation relType="hypernym" target="en-weekday"/></Synset>
</Lexicon></LexicalResource>
