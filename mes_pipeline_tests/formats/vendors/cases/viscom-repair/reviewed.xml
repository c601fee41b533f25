<?xml version="1.0" encoding="UTF-8"?>
<ViscomData version="1.0">
  <GlobalInformation>
    <Station><Name>Review2</Name><NameAOI>AOI-2</NameAOI></Station>
    <Program><InspectionPlanName>PUMP_CTRL_BOT</InspectionPlanName><VariantName>24V</VariantName></Program>
    <Inspection>
      <Date><Begin>20261201</Begin><End>20261201</End></Date>
      <Time><Begin>083440</Begin><End>083502</End></Time>
    </Inspection>
    <Repair><OperatorName>mkim</OperatorName><Result>FAIL</Result></Repair>
  </GlobalInformation>
  <PCBInformation>
    <SinglePCB no="1"><Barcode>PC2648000117</Barcode><Number>1</Number><Result>PASS</Result></SinglePCB>
    <SinglePCB no="2"><Barcode></Barcode><Number>2</Number><Result>FAIL</Result></SinglePCB>
  </PCBInformation>
  <ComponentInformation>
    <Window id="R0402_MENI_1">
      <WinID>R14-1</WinID><WinType>R0402</WinType><PCBNumber>1</PCBNumber><SolderjointNumber>0</SolderjointNumber>
      <Analysis><Mode>MENI</Mode></Analysis>
      <Result><Type>2</Type><ErrorDescription>Pseudofehler</ErrorDescription></Result>
      <CADPosition><X>4210</X><Y>1875</Y></CADPosition>
    </Window>
    <Window id="QFN24_BRID_4">
      <WinID>U9-A-2</WinID><WinType>QFN24</WinType><SolderjointNumber>7</SolderjointNumber>
      <Analysis><Mode>BRID</Mode></Analysis>
      <Result><Type>1</Type><ErrorDescription>Lötbrücke</ErrorDescription></Result>
    </Window>
  </ComponentInformation>
</ViscomData>
