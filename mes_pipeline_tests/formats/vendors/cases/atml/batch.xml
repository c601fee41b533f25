<?xml version="1.0" encoding="iso-8859-1" ?>
<trc:TestResultsCollection xmlns:trc="urn:IEEE-1636.1:2013:TestResultsCollection" xmlns:tr="urn:IEEE-1636.1:2013:TestResults" xmlns:c="urn:IEEE-1671:2010:Common" xmlns:xsi="http://www.w3.org/2001/XMLSchema-instance" xmlns:ts="www.ni.com/TestStand/ATMLTestResults/3.0">
<trc:TestResults>
 <tr:Personnel><tr:SystemOperator ID="mkim" name="mkim"/></tr:Personnel>
 <tr:ResultSet ID="1" name="D:\Tests\pump.seq#MainSequence" startDateTime="2026-12-01T09:00:00.250">
  <tr:Outcome value="Failed"/>
  <tr:SessionAction ID="2" name="Settle"><tr:ActionOutcome value="Done"/></tr:SessionAction>
  <tr:SessionAction ID="3" name="Ambient">
   <tr:Data><c:Collection><c:Item name="Temperatur außen"><c:Datum value="23.5" xsi:type="ts:TS_double"/></c:Item></c:Collection></tr:Data>
   <tr:ActionOutcome value="Done"/>
  </tr:SessionAction>
  <tr:TestGroup ID="4" name="D:\Tests\pump.seq#Rails" callerName="Power">
   <tr:Outcome value="Failed"/>
   <tr:Test ID="5" name="Rail">
    <tr:Extension><ts:TSStepProperties><ts:StepType>NumericLimitTest</ts:StepType></ts:TSStepProperties></tr:Extension>
    <tr:Outcome value="Passed"/>
    <tr:TestResult ID="r1" name="Numeric">
     <tr:TestData><c:Datum value="11.93" xsi:type="ts:TS_double" nonStandardUnit="V"/></tr:TestData>
     <tr:TestLimits><tr:Limits><c:LimitPair operator="AND">
      <c:Limit comparator="GE"><c:Datum value="11400.1" xsi:type="ts:TS_double" nonStandardUnit="mV"/></c:Limit>
      <c:Limit comparator="LE"><c:Datum value="12.6" xsi:type="ts:TS_double" nonStandardUnit="V"/></c:Limit>
     </c:LimitPair></tr:Limits></tr:TestLimits>
    </tr:TestResult>
   </tr:Test>
   <tr:Test ID="6" name="Load">
    <tr:Outcome value="Failed"/>
    <tr:TestResult ID="r2" name="Ripple"><tr:Outcome value="Failed"/>
     <tr:TestData><c:Datum value="NAN" xsi:type="ts:TS_double"/></tr:TestData>
     <tr:TestLimits><tr:Limits><c:SingleLimit comparator="LT"><c:Datum value="40" xsi:type="ts:TS_double"/></c:SingleLimit></tr:Limits></tr:TestLimits>
    </tr:TestResult>
    <tr:TestResult ID="r3" name="Status"><tr:Outcome value="Passed"/>
     <tr:TestData><c:Datum value="0x1f" xsi:type="ts:TS_double"/></tr:TestData>
     <tr:TestLimits><tr:Limits><c:Expected comparator="EQ"><c:Datum value="0x1f" xsi:type="ts:TS_double"/></c:Expected></tr:Limits></tr:TestLimits>
    </tr:TestResult>
   </tr:Test>
  </tr:TestGroup>
  <tr:Test ID="7" name="Firmware">
   <tr:Outcome value="Passed"/>
   <tr:TestResult ID="r4" name="String">
    <tr:TestData><c:Datum xsi:type="ts:TS_string"><c:Value>2.10</c:Value></c:Datum></tr:TestData>
    <tr:TestLimits><tr:Limits><c:Expected comparator="CIEQ"><c:Datum xsi:type="ts:TS_string"><c:Value>2.10</c:Value></c:Datum></c:Expected></tr:Limits></tr:TestLimits>
   </tr:TestResult>
  </tr:Test>
  <tr:Test ID="8" name="Buzzer"><tr:Outcome value="Aborted" qualifier="Skipped"/></tr:Test>
 </tr:ResultSet>
 <tr:TestProgram><c:SerialNumber>FCT-3</c:SerialNumber></tr:TestProgram>
 <tr:TestStation><c:SerialNumber>FCT-3</c:SerialNumber></tr:TestStation>
 <tr:UUT><c:SerialNumber>002648000117</c:SerialNumber></tr:UUT>
 <tr:Extension><ts:TSResultSetProperties><ts:TestSocketIndex value="0"/></ts:TSResultSetProperties></tr:Extension>
</trc:TestResults>
<trc:TestResults>
 <tr:ResultSet ID="9" name="D:\Tests\pump.seq#MainSequence" startDateTime="2026-12-01T09:00:00.1000">
  <tr:Outcome value="Aborted" qualifier="Error"/>
  <tr:SessionAction ID="10" name="Settle">
   <tr:Events><tr:Event ID="e1"><tr:Message>No reply from the supply</tr:Message></tr:Event></tr:Events>
   <tr:ActionOutcome value="Aborted" qualifier="Error"/>
  </tr:SessionAction>
 </tr:ResultSet>
 <tr:TestStation><c:SerialNumber>FCT-3</c:SerialNumber></tr:TestStation>
 <tr:UUT><c:SerialNumber>NONE</c:SerialNumber></tr:UUT>
 <tr:Extension><ts:TSResultSetProperties><ts:TestSocketIndex value="1"/></ts:TSResultSetProperties></tr:Extension>
</trc:TestResults>
</trc:TestResultsCollection>
