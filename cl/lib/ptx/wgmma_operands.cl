/* The operand lists of wgmma for each width N. PTX wants each of the N / 2 accumulators by number,
 * so every width adds its own to those of the one before. WGMMA_NEXT gives the numbers that follow.
 */

// clang-format off
#define WGMMA_FOUR(d, i) "+f"((d)[i]), "+f"((d)[i + 1]), "+f"((d)[i + 2]), "+f"((d)[i + 3])
#define WGMMA_EIGHT(d, i) WGMMA_FOUR(d, i), WGMMA_FOUR(d, i + 4)

#define WGMMA_LIST_16 "%0,%1,%2,%3,%4,%5,%6,%7"
#define WGMMA_LIST_32 WGMMA_LIST_16 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define WGMMA_LIST_48 WGMMA_LIST_32 ",%16,%17,%18,%19,%20,%21,%22,%23"
#define WGMMA_LIST_64 WGMMA_LIST_48 ",%24,%25,%26,%27,%28,%29,%30,%31"
#define WGMMA_LIST_80 WGMMA_LIST_64 ",%32,%33,%34,%35,%36,%37,%38,%39"
#define WGMMA_LIST_96 WGMMA_LIST_80 ",%40,%41,%42,%43,%44,%45,%46,%47"
#define WGMMA_LIST_112 WGMMA_LIST_96 ",%48,%49,%50,%51,%52,%53,%54,%55"
#define WGMMA_LIST_128 WGMMA_LIST_112 ",%56,%57,%58,%59,%60,%61,%62,%63"
#define WGMMA_LIST_144 WGMMA_LIST_128 ",%64,%65,%66,%67,%68,%69,%70,%71"
#define WGMMA_LIST_160 WGMMA_LIST_144 ",%72,%73,%74,%75,%76,%77,%78,%79"
#define WGMMA_LIST_176 WGMMA_LIST_160 ",%80,%81,%82,%83,%84,%85,%86,%87"
#define WGMMA_LIST_192 WGMMA_LIST_176 ",%88,%89,%90,%91,%92,%93,%94,%95"
#define WGMMA_LIST_208 WGMMA_LIST_192 ",%96,%97,%98,%99,%100,%101,%102,%103"
#define WGMMA_LIST_224 WGMMA_LIST_208 ",%104,%105,%106,%107,%108,%109,%110,%111"
#define WGMMA_LIST_240 WGMMA_LIST_224 ",%112,%113,%114,%115,%116,%117,%118,%119"
#define WGMMA_LIST_256 WGMMA_LIST_240 ",%120,%121,%122,%123,%124,%125,%126,%127"

#define WGMMA_OUTPUTS_16(d) WGMMA_EIGHT(d, 0)
#define WGMMA_OUTPUTS_32(d) WGMMA_OUTPUTS_16(d), WGMMA_EIGHT(d, 8)
#define WGMMA_OUTPUTS_48(d) WGMMA_OUTPUTS_32(d), WGMMA_EIGHT(d, 16)
#define WGMMA_OUTPUTS_64(d) WGMMA_OUTPUTS_48(d), WGMMA_EIGHT(d, 24)
#define WGMMA_OUTPUTS_80(d) WGMMA_OUTPUTS_64(d), WGMMA_EIGHT(d, 32)
#define WGMMA_OUTPUTS_96(d) WGMMA_OUTPUTS_80(d), WGMMA_EIGHT(d, 40)
#define WGMMA_OUTPUTS_112(d) WGMMA_OUTPUTS_96(d), WGMMA_EIGHT(d, 48)
#define WGMMA_OUTPUTS_128(d) WGMMA_OUTPUTS_112(d), WGMMA_EIGHT(d, 56)
#define WGMMA_OUTPUTS_144(d) WGMMA_OUTPUTS_128(d), WGMMA_EIGHT(d, 64)
#define WGMMA_OUTPUTS_160(d) WGMMA_OUTPUTS_144(d), WGMMA_EIGHT(d, 72)
#define WGMMA_OUTPUTS_176(d) WGMMA_OUTPUTS_160(d), WGMMA_EIGHT(d, 80)
#define WGMMA_OUTPUTS_192(d) WGMMA_OUTPUTS_176(d), WGMMA_EIGHT(d, 88)
#define WGMMA_OUTPUTS_208(d) WGMMA_OUTPUTS_192(d), WGMMA_EIGHT(d, 96)
#define WGMMA_OUTPUTS_224(d) WGMMA_OUTPUTS_208(d), WGMMA_EIGHT(d, 104)
#define WGMMA_OUTPUTS_240(d) WGMMA_OUTPUTS_224(d), WGMMA_EIGHT(d, 112)
#define WGMMA_OUTPUTS_256(d) WGMMA_OUTPUTS_240(d), WGMMA_EIGHT(d, 120)

#define WGMMA_NEXT_16(text) text(16, "%8", "%9", "%10", "%11", "%12", "%13", "%14")
#define WGMMA_NEXT_32(text) text(32, "%16", "%17", "%18", "%19", "%20", "%21", "%22")
#define WGMMA_NEXT_48(text) text(48, "%24", "%25", "%26", "%27", "%28", "%29", "%30")
#define WGMMA_NEXT_64(text) text(64, "%32", "%33", "%34", "%35", "%36", "%37", "%38")
#define WGMMA_NEXT_80(text) text(80, "%40", "%41", "%42", "%43", "%44", "%45", "%46")
#define WGMMA_NEXT_96(text) text(96, "%48", "%49", "%50", "%51", "%52", "%53", "%54")
#define WGMMA_NEXT_112(text) text(112, "%56", "%57", "%58", "%59", "%60", "%61", "%62")
#define WGMMA_NEXT_128(text) text(128, "%64", "%65", "%66", "%67", "%68", "%69", "%70")
#define WGMMA_NEXT_144(text) text(144, "%72", "%73", "%74", "%75", "%76", "%77", "%78")
#define WGMMA_NEXT_160(text) text(160, "%80", "%81", "%82", "%83", "%84", "%85", "%86")
#define WGMMA_NEXT_176(text) text(176, "%88", "%89", "%90", "%91", "%92", "%93", "%94")
#define WGMMA_NEXT_192(text) text(192, "%96", "%97", "%98", "%99", "%100", "%101", "%102")
#define WGMMA_NEXT_208(text) text(208, "%104", "%105", "%106", "%107", "%108", "%109", "%110")
#define WGMMA_NEXT_224(text) text(224, "%112", "%113", "%114", "%115", "%116", "%117", "%118")
#define WGMMA_NEXT_240(text) text(240, "%120", "%121", "%122", "%123", "%124", "%125", "%126")
#define WGMMA_NEXT_256(text) text(256, "%128", "%129", "%130", "%131", "%132", "%133", "%134")
// clang-format on
